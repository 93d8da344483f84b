package profile

import (
	"cmp"
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/aggregate"
	"basalticred/native/internal/cast"
	"basalticred/native/internal/cell"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/input"
	"basalticred/native/internal/target"
)

// A Profile describes a snapshot.
type Profile struct {
	Files int   `json:"total_files"`
	Rows  int64 `json:"total_rows"`
	// Unreadable counts the rows with a line or cell that could not be read, and stands as null.
	Unreadable int64            `json:"unreadable_rows"`
	Errors     []UnreadFile     `json:"errors"`
	Skipped    []target.Skipped `json:"skipped_files"`
	// Without has the paths of the listed files that add nothing, for a later pass to leave out too.
	Without []string        `json:"without"`
	Columns []ColumnProfile `json:"columns"`
	// Schema has a field for each of Columns, in IPC form.
	Schema []byte `json:"schema"`
}

// A ColumnProfile describes a column's values of one family. Values are text, as reports show them.
type ColumnProfile struct {
	Name        string `json:"column"`
	Family      Family `json:"family"`
	IsPartition bool   `json:"is_partition"`
	// Varies is set if any one file has two different values.
	Varies bool `json:"varies"`
	// Values counts the rows that it describes. Nulls counts those in which the column has no value of any family.
	Values int64 `json:"values"`
	Nulls  int64 `json:"nulls"`
	NaNs   int64 `json:"nans"`

	Distinct *int64   `json:"distinct"`
	Min      *string  `json:"min"`
	Max      *string  `json:"max"`
	Mean     *float64 `json:"mean"`
	// Exact is set if each value was counted. If not, Distinct and all that follows are estimates.
	Exact bool `json:"exact"`
	// Percentiles has 101 values, or none.
	Percentiles []string     `json:"percentiles"`
	Commonest   []ValueCount `json:"commonest"`
	Histogram   *Histogram   `json:"histogram"`
	// NumberShare and DateShare are the parts of a text column's values that read as such.
	NumberShare *float64 `json:"number_share"`
	DateShare   *float64 `json:"date_share"`
}

// A group holds a column's variants of one family, in the order of their first files.
type group struct {
	variants []*variant
	nulls    int64
}

func (p *Profile) describe(opener *input.Opener, s *Summary) (err error) {
	groups := groupsOf(s)
	fields := make([]arrow.Field, len(groups))
	p.Columns = make([]ColumnProfile, len(groups))
	err = opener.Run.Each(len(groups), func(i int) error {
		g := groups[i]
		fields[i], p.Columns[i] = g.field(), g.describe(&opener.Locale)
		if slices.ContainsFunc(g.variants, (*variant).isCramped) {
			opener.Run.Notes.Add("the budget leaves room for small samples only, so quantiles may be off by more "+
				"than 1%. Raise BASALTIC_RED_MAX_RAM_GB. This is about the columns", fields[i].Name)
		}
		return nil
	})
	if err == nil {
		p.Schema, err = ipc.EncodeSchema(arrow.NewSchema(fields, nil))
	}
	return err
}

func (v *variant) isCramped() bool {
	isThinned := v.Words.Distinct != nil && v.Words.Level > 0 || v.Texts.Distinct != nil && v.Texts.Level > 0
	return isThinned && v.coding.layout != texts && v.Words.Room < fullRoom
}

// groupsOf puts columns in the order in which the files first have them.
func groupsOf(s *Summary) (groups []*group) {
	byFirst := func(a, b variantID) int {
		return cmp.Or(s.Variants[a].First.compare(s.Variants[b].First), cmp.Compare(a.Type, b.Type))
	}
	var order []variantID
	columns := map[variantID][]*variant{}
	for _, id := range slices.SortedFunc(maps.Keys(s.Variants), byFirst) {
		name := variantID{Name: id.Name, Twin: id.Twin}
		if columns[name] == nil {
			order = append(order, name)
		}
		columns[name] = append(columns[name], s.Variants[id])
	}
	for _, name := range order {
		groups = append(groups, byFamily(columns[name], s.Rows)...)
	}
	return groups
}

// byFamily divides one column. The type of a file that has only nulls there counts only if all are so.
func byFamily(variants []*variant, rows int64) (groups []*group) {
	for _, v := range variants {
		rows -= v.Present
	}
	for _, v := range variants {
		if v.Present == 0 {
			continue
		}
		i := slices.IndexFunc(groups, func(g *group) bool { return g.variants[0].coding.family == v.coding.family })
		if i < 0 {
			i, groups = len(groups), append(groups, &group{nulls: rows})
		}
		groups[i].variants = append(groups[i].variants, v)
	}

	if groups == nil {
		typed := max(0, slices.IndexFunc(variants, func(v *variant) bool { return v.coding.family != Nulls }))
		groups = []*group{{variants[typed : typed+1], rows}}
	}
	return groups
}

// field has the type that holds all variants, or as many of them as one type can.
func (g *group) field() arrow.Field {
	var union cast.Union
	for _, v := range g.variants {
		_ = union.Add(arrow.NewSchema([]arrow.Field{v.field}, nil))
	}
	return union.Schema().Field(0)
}

func (g *group) describe(locale *cell.Locale) ColumnProfile {
	first := g.variants[0]
	c := ColumnProfile{Name: first.field.Name, Family: first.coding.family, Nulls: g.nulls, Exact: true}
	var sum aggregate.State
	var sketched int64
	for _, v := range g.variants {
		c.Values += v.Present
		c.IsPartition, c.Varies = c.IsPartition || v.IsKey, c.Varies || v.Varies
		c.Exact = c.Exact && v.Words.Distinct == nil && v.Texts.Distinct == nil
		sketched += v.Words.Values + v.Texts.Values
		sum.Merge(aggregate.Sum, v.Sum)
	}
	if c.Family == Others {
		return c
	}
	if c.NaNs, c.Distinct = c.Values-sketched, new(int64(0)); sketched == 0 {
		return c
	}

	least, greatest := g.bounds()
	c.Min, c.Max = new(least.whole()), new(greatest.whole())
	if sum.Sum != nil && !sum.PlusInfinity && !sum.MinusInfinity {
		mean, _ := new(big.Rat).Quo(sum.Sum, big.NewRat(sketched, 1)).Float64()
		c.Mean = &mean
	}

	s := g.spread()
	if *c.Distinct = int64(len(s.points)); !c.Exact {
		*c.Distinct = min(g.estimateDistinct(), sketched)
	}
	c.Commonest = s.commonest(c.Exact)
	for percent := range 101 {
		c.Percentiles = append(c.Percentiles, s.at(float64(percent)/100).excerpt())
	}

	switch c.Family {
	case Texts:
		var scratch [64]byte
		c.NumberShare = s.share(func(text []byte) bool {
			number, outcome := locale.ReadNumber(text, &scratch)
			return outcome.Recognized() && !math.IsNaN(number.Value)
		})
		c.DateShare = s.share(func(text []byte) bool {
			_, outcome := locale.ReadTime(text)
			return outcome.Recognized()
		})
		fallthrough
	case Binaries:
		c.Histogram = s.lengths().histogram()
	default:
		c.Histogram = s.histogram()
	}
	return c
}

func (g *group) bounds() (least, greatest point) {
	var ends []point
	for _, v := range g.variants {
		if v.Words.Values+v.Texts.Values > 0 {
			ends = append(ends, v.coding.point(v.Words.Least, v.Texts.Least, 0),
				v.coding.point(v.Words.Greatest, v.Texts.Greatest, 0))
		}
	}
	return slices.MinFunc(ends, comparePoints), slices.MaxFunc(ends, comparePoints)
}

func (g *group) spread() spread {
	var points []point
	for _, v := range g.variants {
		v.Words.each(func(k int64, rows float64) { points = append(points, v.coding.point(k, "", rows)) })
		v.Texts.each(func(k string, rows float64) { points = append(points, v.coding.point(0, k, rows)) })
	}
	return spreadOf(points)
}

func (g *group) estimateDistinct() int64 {
	all := make(registers, registerCount)
	for _, v := range g.variants {
		v.Words.addTo(all)
		v.Texts.addTo(all)
	}
	return all.estimate()
}
