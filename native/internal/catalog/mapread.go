package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/input"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

// A storedMap is an open map file.
type storedMap struct {
	source  format.Source
	options Options
	run     *task.Run
	root    string
	fetched *store.Fetched
}

func openMap(opener *input.Opener, root string) (*storedMap, error) {
	file, err := opener.OpenRaw(store.Join(root, MapName))
	if err != nil {
		return nil, err
	}
	m := &storedMap{run: opener.Run, root: root}
	err = m.guard(func() (err error) {
		if store.IsRemote(root) { // Its batches would take several requests each, one after another.
			if m.fetched, err = file.Fetch([]store.Range{{End: file.Size}}); err != nil {
				return err
			}
		}
		if string(file.MustRead(make([]byte, 6), 0)) != "ARROW1" {
			return fault.Damaged("it does not start as an Arrow file does")
		}
		if m.source, err = ipc.Open(file); err == nil {
			m.options, err = optionsOf(m.source.Schema())
		}
		return err
	})
	if err != nil {
		m.fetched.Release()
		file.Close()
		return nil, err
	}
	return m, nil
}

func (m *storedMap) Close() {
	m.fetched.Release()
	m.source.Close()
}

func (m *storedMap) guard(fn func() error) error {
	return fault.InFile(store.Join(m.root, MapName), fault.Guard(fn))
}

// isDamage reports whether an error in reading a map is the map's own fault. No sound one has a batch past the budget.
func isDamage(err error) bool { return fault.Is(err, fault.Unreadable) || fault.Is(err, fault.Memory) }

// salvageOptions reads the options from whichever copy of a damaged map's schema survives, and says which.
func salvageOptions(opener *input.Opener, root string) (Options, string, error) {
	file, err := opener.OpenRaw(store.Join(root, MapName))
	if err != nil {
		return defaultOptions, "", err
	}
	defer file.Close()

	for i, read := range []func(format.File) (*arrow.Schema, error){ipc.FooterSchema, ipc.LeadingSchema} {
		schema, err := read(file)
		options := defaultOptions
		if err == nil {
			options, err = optionsOf(schema)
		}
		if err == nil || fault.Is(err, fault.Mismatch) || fault.IsSystemic(err) {
			source := []string{"the options in its footer", "the options at its start"}[i]
			return options, source, fault.InFile(file.Path, err)
		}
	}
	return defaultOptions, "the default options, as its own are lost", nil
}

// send passes every batch on.
func (m *storedMap) send(out input.Output) error {
	schema, sent := m.source.Schema(), false
	err := m.pages(func(p *page) error {
		batch, all := input.NewBatch(schema, p.chunk.Len), column.All(p.chunk.Len)
		defer batch.Release()
		for col := range schema.NumFields() {
			batch.Add(col, p.chunk.Borrow(col), all)
		}
		sent = true
		return out.Send(0, batch.Record())
	})
	if err == nil && !sent {
		err = out.Send(0, input.EmptyBatch(schema).Record())
	}
	return err
}

// A page is some consecutive entries of a map, decoded as they are asked for.
type page struct {
	chunk   *format.Chunk
	columns [columnCount]int // where each is in the map, or -1
	texts   [columnCount]func(row int) string
	numbers [colCheck][]int64
}

// pages visits the map in order, until visit returns task.ErrEnough.
func (m *storedMap) pages(visit func(*page) error) error {
	return m.guard(func() error {
		var columns [columnCount]int
		for i, field := range mapFields {
			columns[i] = slices.IndexFunc(m.source.Schema().Fields(), func(f arrow.Field) bool {
				return f.Name == field.Name && arrow.TypeEqual(f.Type, field.Type)
			})
		}

		next, _, err := m.source.Scan(format.Request{Columns: format.All(m.source.Schema().NumFields())})
		for err == nil {
			var part *format.Part
			part, err = next()
			if part == nil {
				break
			}
			err = part.Read(func(chunk *format.Chunk) error {
				return cmp.Or(m.run.Err(), visit(&page{chunk: chunk, columns: columns}))
			})
		}
		if err == task.ErrEnough {
			return nil
		}
		return err
	})
}

// text returns a string that lasts only as long as the page. It is empty for a null or an absent column.
func (p *page) text(col, row int) string {
	if p.columns[col] < 0 {
		return ""
	}
	if p.texts[col] == nil {
		data := p.chunk.Borrow(p.columns[col]).Data
		text, valid := column.Texts(data), column.Validity(data)
		p.texts[col] = func(row int) string {
			if !valid.Allows(row) {
				return ""
			}
			return mem.String(text(row))
		}
	}
	return p.texts[col](row)
}

func (p *page) number(col, row int) int64 {
	if p.numbers[col] == nil {
		p.numbers[col] = column.Values[int64](p.chunk.Borrow(p.columns[col]).Data)
	}
	return p.numbers[col][row]
}

// entry returns a row whose strings last only as long as the page.
func (p *page) entry(row int) Entry {
	e := Entry{
		Rel:      p.text(colRel, row),
		Size:     p.number(colSize, row),
		MtimeMs:  p.number(colMtime, row),
		ETag:     p.text(colETag, row),
		Rows:     p.number(colRows, row),
		Stats:    p.text(colStats, row),
		Locators: p.text(colLocators, row),
		Hash:     p.text(colHash, row),
		Reader:   p.text(colReader, row),
	}
	if e.Reader != "" {
		e.corrupt = p.columns[colCheck] < 0 ||
			column.Values[uint32](p.chunk.Borrow(p.columns[colCheck]).Data)[row] != e.checksum()
	}
	return e
}

func (e Entry) clone() *Entry {
	for _, text := range []*string{&e.Rel, &e.Stats, &e.Locators, &e.Hash, &e.Reader, &e.ETag} {
		*text = strings.Clone(*text)
	}
	return &e
}

// entries visits every entry in order, and checks that they are consistent. Their strings last only during the visit.
func (m *storedMap) entries(visit func(*Entry) error) error {
	var firstRow int64
	var e Entry
	return m.pages(func(p *page) error {
		for row := range p.chunk.Len {
			e = p.entry(row)
			if e.Rel == "" || e.Rows < 0 || p.columns[colFirstRow] >= 0 && p.number(colFirstRow, row) != firstRow {
				return fault.Damaged("its entries do not add up")
			}
			e.firstRow, firstRow = firstRow, firstRow+e.Rows
			if err := visit(&e); err != nil {
				return err
			}
		}
		return nil
	})
}
