package filter

import (
	"cmp"
	"encoding/json"
	"slices"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/keys"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/spill"
	"basalticred/native/internal/target"
)

// A resolver leads the key passes of one call.
type resolver struct {
	filter  *Filter
	across  *Across
	cluster target.Cluster
	files   []target.File
	needs   Needs
}

// Resolve does what UNIQUE and references need before any row can be judged, on the cluster unless that is nil.
// needs is that of the pass to come. References go first, since a row that breaks one takes no part in UNIQUE.
func (f *Filter) Resolve(cluster target.Cluster, files []target.File, needs Needs) error {
	references, uniques := f.keysFor(rule.Reference), f.keysFor(rule.Unique)
	if references == nil && uniques == nil {
		return nil
	}
	r, err := f.newResolver(cluster, files, needs)
	if err == nil {
		err = r.findOrphans(references)
	}
	if err == nil {
		err = r.findRepeats(uniques)
	}
	return err
}

// CountDistinct does the same for the count(DISTINCT ...) of a report on files. It follows Resolve.
func (f *Filter) CountDistinct(cluster target.Cluster, files []target.File, needs Needs) error {
	numbers := f.keysFor(rule.Distinct)
	if numbers == nil {
		return nil
	}
	r, err := f.newResolver(cluster, files, needs)
	if err != nil {
		return err
	}
	return r.eachPile(numbers, func(number int, search keys.Search, _ []keys.Kind) error {
		found, err := r.search(search)
		r.across.distinct[number] = found.Distinct
		f.opener.Scratch.Free(found.Marks)
		return err
	})
}

func (f *Filter) keysFor(use rule.Use) (numbers []int) {
	for number, key := range f.set.Keys() {
		if key.Use == use && f.set.Has(key.Rule) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (f *Filter) newResolver(cluster target.Cluster, files []target.File, needs Needs) (_ *resolver, err error) {
	if len(files) > keys.MaxFiles {
		return nil, fault.New(fault.Value, "rules across rows take at most %d files", keys.MaxFiles)
	}
	if f.Spec.Across == nil {
		f.Spec.Across = &Across{
			Parents: map[string]*Parents{}, Marks: map[int]spill.Block{},
			repeats: map[int][]Offender{}, distinct: map[int]int64{},
		}
	}
	if cluster != nil {
		f.Spec.Across.Scratch, err = f.opener.Scratch.Share()
	}
	if !f.Spec.Settings.SkipErrors { // Otherwise a file whose other columns are damaged must take no part.
		needs = RuleColumns
	}
	return &resolver{f, f.Spec.Across, cluster, files, needs}, err
}

// findOrphans runs the subqueries, and marks the rows without a parent where those do not fit in memory.
func (r *resolver) findOrphans(numbers []int) error {
	var large []int
	for _, number := range numbers {
		parents, err := r.readParents(number, func(key rule.Key) (format.Source, bool, error) {
			result, err := r.filter.opener.OpenQuery(key.Query)
			return result, false, err
		})
		if err != nil {
			return err
		}
		if !parents.Fit {
			large = append(large, number)
		}
	}
	return r.eachPile(large, func(number int, search keys.Search, _ []keys.Kind) (err error) {
		search.Parents = &r.across.Parents[r.filter.set.Keys()[number].Query].Pile
		found, err := r.search(search)
		r.across.Marks[number] = found.Marks
		return err
	})
}

// A Subqueries starts that of a key, and says whether it is nothing to warn of if it gives no value.
type Subqueries func(rule.Key) (result format.Source, mayBeEmpty bool, err error)

// readParents runs a key's subquery, unless another key has had the same.
func (r *resolver) readParents(number int, open Subqueries) (*Parents, error) {
	key, opener := r.filter.set.Keys()[number], r.filter.opener
	if parents := r.across.Parents[key.Query]; parents != nil {
		return parents, r.filter.set.CheckParents(number, len(parents.Kinds))
	}
	result, mayBeEmpty, err := open(key)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	program, err := r.filter.set.BindParents(number, rule.Scope{
		Fields: result.Schema().Fields(), Spelling: func(int) cell.Spelling { return cell.Spelling{} },
	})
	if err != nil {
		return nil, err
	}

	parents := &Parents{Kinds: program.KeyKinds(number)}
	r.across.Parents[key.Query] = parents
	if parents.Pile, err = r.scatterParents(number, program, result); err != nil {
		return nil, err
	}
	if parents.Pile.Records == 0 { // Without values it has no type to go by.
		parents.Kinds = slices.Repeat([]keys.Kind{keys.Null}, len(parents.Kinds))
	}
	if parents.Pile.Records == 0 && !mayBeEmpty {
		opener.Run.Notes.Add("a subquery gives no value, so every row with a key passes NOT IN and breaks IN",
			rule.Excerpt(key.Query))
	}

	size := parents.Pile.SetSize()
	if parents.Fit = !opener.IsPlain() && opener.Run.Reserve(size); parents.Fit {
		opener.Scratch.OnClose(func() { opener.Run.Unreserve(size) })
	}
	if parents.Fit && r.cluster == nil {
		parents.set, err = keys.NewSet(opener.Scratch, parents.Pile)
		opener.Scratch.Free(parents.Pile.Segments...)
	}
	return parents, err
}

func (r *resolver) scatterParents(number int, program *rule.Program, result format.Source) (keys.Pile, error) {
	run := r.filter.opener.Run
	scatterer := keys.NewScatterer(r.filter.opener.Scratch, run.Share()/2, r.filter.opener.IsPlain())
	defer scatterer.Release()
	scatter := func(chunks format.Chunks) (struct{}, error) {
		return struct{}{}, chunks(func(chunk *format.Chunk, _ format.Position) error {
			v := program.Evaluate(withPartition(chunk, result.Schema().NumFields(), nil))
			defer v.Release()
			values := v.Key(number)
			return scatterer.Add(values, values.Comparable(), 0)
		})
	}
	request := format.Request{Columns: format.All(result.Schema().NumFields()), Transient: true}
	if err := format.Gather(run, result, request, scatter, func(struct{}) {}); err != nil {
		return keys.Pile{}, err
	}
	return scatterer.Finish()
}

// findRepeats has each UNIQUE rule judge what the ones before it have left.
func (r *resolver) findRepeats(numbers []int) error {
	var rejected []spill.Block
	return r.eachPile(numbers, func(number int, search keys.Search, kinds []keys.Kind) error {
		key := r.filter.set.Keys()[number]
		search.Keep, search.Excluded = key.Keep, rejected
		found, err := r.search(search)
		r.across.Marks[number] = found.Marks
		if r.filter.set.Rules[key.Rule].Rejects() {
			rejected = append(rejected, found.Marks)
		}
		for _, repeat := range found.Repeats {
			text := key.Show(repeat.Texts(kinds[:key.Parts()]))
			r.across.repeats[number] = append(r.across.repeats[number], Offender{Value: &text, Rows: repeat.Rows})
		}
		return err
	})
}

// eachPile makes one pass over the files for some keys, and then visits each with a search of its pile.
func (r *resolver) eachPile(numbers []int, visit func(number int, _ keys.Search, _ []keys.Kind) error) error {
	if numbers == nil {
		return nil
	}
	if len(r.files) == 1 && r.files[0].Path == input.InMemory || slices.ContainsFunc(r.files, target.File.IsStream) {
		if err := r.filter.opener.KeepInput(); err != nil {
			return err
		}
	}
	scattered, sources, err := r.scatter(numbers)
	if err != nil {
		return err
	}

	for i, number := range numbers {
		kinds, err := r.commonKinds(number, func(file target.File) []keys.Kind { return scattered.kinds(file, i) })
		if err == nil {
			err = visit(number, keys.Search{Pile: scattered.Piles[i], Sources: sources, To: keys.Partitions}, kinds)
		}
		if err != nil {
			return err
		}
		r.filter.opener.Scratch.Free(scattered.Piles[i].Segments...)
	}
	return nil
}

// commonKinds returns the kinds of a key's values, unless the files disagree.
func (r *resolver) commonKinds(number int, kindsOf func(target.File) []keys.Kind) (common []keys.Kind, _ error) {
	var shownBy []string
	for _, file := range r.files {
		for i, kind := range kindsOf(file) {
			if i == len(common) {
				common, shownBy = append(common, keys.Null), append(shownBy, "")
			}
			if !kind.Fits(common[i]) {
				set := r.filter.set
				return nil, set.KeyError(number, "%s is %s in %s but %s in %s, and those cannot be compared. "+
					"Give it one type with %s", set.Keys()[number].PartName(i), common[i], shownBy[i], kind, file.Path,
					fault.Option("column_types", ""))
			}
			if common[i] == keys.Null {
				common[i], shownBy[i] = kind, file.Path
			}
		}
	}
	return common, nil
}

// SearchOperation names a cluster's share of a keys.Search.
const SearchOperation = "search_keys"

// SearchWork is what a worker needs for it.
type SearchWork struct {
	Scratch string      `json:"scratch"`
	Search  keys.Search `json:"search"`
}

// Do does the work in a worker.
func (w SearchWork) Do(opener *input.Opener) (keys.Found, error) {
	if err := opener.Scratch.Join(w.Scratch); err != nil {
		return keys.Found{}, err
	}
	return w.Search.Run(opener.Run, opener.Scratch)
}

func (r *resolver) search(search keys.Search) (keys.Found, error) {
	if r.cluster == nil {
		return search.Run(r.filter.opener.Run, r.filter.opener.Scratch)
	}
	var requests []any
	var sizes []int64
	for _, share := range search.Divide() {
		work := SearchWork{r.across.Scratch, share}
		requests, sizes = append(requests, target.Assignment[SearchWork]{Work: work}), append(sizes, 1)
	}
	results, err := r.cluster.Run(SearchOperation, requests, sizes)
	shares := make([]keys.Found, len(results))
	for i, result := range results {
		err = cmp.Or(err, json.Unmarshal(result, &shares[i]))
	}
	if err != nil {
		return keys.Found{}, err
	}
	return search.Unite(r.filter.opener.Scratch, shares)
}
