package publish

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/task"
)

// MaxPartitions is the most that one delivery may fill. Each may hold an open file.
const MaxPartitions = 10_000

// A Layout says how a contract's table is stored.
type Layout struct {
	// Schema is that of clean. The columns PartitionBy are in the names of directories, and not in the files.
	Schema      *arrow.Schema
	PartitionBy []int
	Codec       parquet.Codec
}

// A Lot is the partitioned destination. It takes rows of one delivery, from any number of its files in turn, and
// writes a clean file for each partition and one of trash. They get keys that start with a prefix.
type Lot struct {
	opener *input.Opener
	layout Layout
	prefix string

	// places holds each column's place in a clean file, or -1. clean is nil until the first Add.
	places []int
	clean  *parquet.WriterConfig
	trash  *lotFile
	// rowColumn is the place of audit_source_row in trash.
	rowColumn int

	mu    sync.Mutex // guards what follows
	byDir map[string]*lotFile
	files map[*parquetFile]*lotFile
}

type lotFile struct {
	*parquetFile
	dir       string
	partition map[string][]byte
	numbers   numberWriter
}

// A Piece is a file that a lot has written.
type Piece struct {
	Key     string `json:"key"`
	IsTrash bool   `json:"is_trash"`
	// Dir is that of its partition, or empty.
	Dir  string `json:"dir"`
	Rows int64  `json:"rows"`
	Size int64  `json:"size"`
}

// A Routing says where the rows of a chunk go. A row may go nowhere.
type Routing struct {
	Masks        filter.Masks
	Clean, Trash kernel.Mask
	// Numbers holds those that the rows had in their source, or is nil if the file is that source.
	Numbers []int64
}

// A Router judges a chunk. inspect is as for filter.Pass.Judge.
type Router func(chunk *format.Chunk, at format.Position, inspect func(*rule.Verdicts)) Routing

// NewLot starts a lot, which must be discarded in the end.
func NewLot(opener *input.Opener, layout Layout, prefix string) *Lot {
	return &Lot{
		opener: opener, layout: layout, prefix: prefix,
		byDir: map[string]*lotFile{}, files: map[*parquetFile]*lotFile{},
	}
}

func (l *Lot) start(pass *filter.Pass) error {
	var fields []arrow.Field
	for col, field := range l.layout.Schema.Fields() {
		if l.places = append(l.places, len(fields)); slices.Contains(l.layout.PartitionBy, col) {
			l.places[col] = -1
		} else {
			fields = append(fields, field)
		}
	}

	// How a source stored its columns is not carried over, as all files have one schema.
	hash := !pass.Table.IsAsStored() || l.opener.IsPlain()
	clean, err := parquet.NewWriterConfig(arrow.NewSchema(fields, l.layout.pandasMetadata()), nil, l.layout.Codec, hash)
	if err != nil {
		return err
	}
	trash, err := parquet.NewWriterConfig(pass.Schemas.Trash, nil, l.layout.Codec, hash)
	l.clean, l.trash = clean, l.newFile(trash)
	l.rowColumn = pass.Schemas.Trash.FieldIndices(input.SourceRowColumn)[0]
	return err
}

func (l *Lot) newFile(config *parquet.WriterConfig) *lotFile {
	key := fmt.Sprint(l.prefix, "-", len(l.files))
	file := &lotFile{parquetFile: &parquetFile{stage: &Stage{opener: l.opener}, key: key, config: config}}
	l.files[file.parquetFile] = file
	return file
}

// Add writes the rows of a pass that needs all columns and their source. collector may be nil.
func (l *Lot) Add(pass *filter.Pass, collector filter.FileCollector, route Router) error {
	if l.clean == nil {
		if err := l.start(pass); err != nil {
			return err
		}
	}
	columns := l.fileColumns(pass)
	e := encoding{collector: collector, complete: l.completeNumbers, appended: l.appended}
	e.add = func(chunk *format.Chunk, at format.Position, into *groups) error {
		var inspect func(*rule.Verdicts)
		if collector != nil {
			inspect = func(v *rule.Verdicts) { into.collected.Add(chunk, at, v) }
		}
		return l.add(pass, columns, chunk, at, route(chunk, at, inspect), into)
	}
	_, err := e.scan(l.opener.Run, pass.Table, pass.Request)
	return err
}

// completeNumbers gives trash its numbers. In a text file they wait for the parts before, and so come last.
func (l *Lot) completeNumbers(g *groups) {
	for _, numbers := range g.numbers {
		if numbers.isRelative {
			numbers.shift(g.start.Row())
		}
	}
	if g.numbers[l.trash.parquetFile] == nil {
		return
	}

	group := g.of(l.trash.parquetFile)
	values := mem.Get[uint64](int(group.Rows))[:0]
	for _, run := range g.numbers[l.trash.parquetFile].runs {
		for number := run.from; number < run.to; number++ {
			values = append(values, uint64(number))
		}
	}
	v := column.Own(column.NewFixed(arrow.PrimitiveTypes.Uint64, len(values), values, kernel.Mask{}))
	defer v.Release()
	group.Add(l.rowColumn, v, column.All(len(values)))
}

// A clean file writes the numbers of its rows once it has this many bytes of them.
const numberBytes = 256 << 10

// appended stores the numbers of some groups, and keeps the rows that wait to be joined within the budget.
func (l *Lot) appended(g *groups) error {
	l.mu.Lock()
	files := maps.Clone(l.files)
	l.mu.Unlock()
	for written, numbers := range g.numbers {
		if file := files[written]; file != l.trash {
			if file.numbers.add(numbers); len(file.numbers.pending) >= numberBytes {
				if err := file.numbers.flush(written); err != nil {
					return err
				}
			}
		}
	}

	var waiting []*lotFile
	var total int64
	sizes := map[*lotFile]int64{}
	for _, file := range files {
		if file.joined != nil {
			waiting, sizes[file] = append(waiting, file), file.joined.Size()+file.config.Overhead()
			total += sizes[file]
		}
	}
	limit := l.opener.Run.Budget / 16 // Their blocks take up to twice what is in them.
	if total <= limit {
		return nil
	}
	slices.SortFunc(waiting, func(a, b *lotFile) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), byDir(a, b)) })
	for i := 0; total > limit*3/4; i++ {
		if err := waiting[i].flush(); err != nil {
			return err
		}
		total -= sizes[waiting[i]]
	}
	return nil
}

func byDir(a, b *lotFile) int { return strings.Compare(a.dir, b.dir) }

// Facts are what only the lot knows of a file's stamp.
type Facts struct {
	IsTrash bool
	Rows    int64
	// These are for clean. Partition is nil unless there are partitions.
	Numbers   []Extent
	Partition *input.Partition
}

// Finish commits each file that has rows, with the stamp that it is given.
func (l *Lot) Finish(stamp func(Facts) string) ([]Piece, error) {
	files := slices.SortedFunc(maps.Values(l.byDir), byDir)
	if l.trash != nil && l.trash.rows > 0 {
		files = append(files, l.trash)
	}
	run, pieces := l.opener.Run, make([]Piece, len(files))
	// Most of the time goes into waiting for the store, and a file system serves many syncs with one commit.
	err := task.Each(run.Context, max(16, 2*run.Workers), len(files), func(i int) (err error) {
		pieces[i], err = l.finish(files[i], stamp)
		return err
	})
	return pieces, err
}

func (l *Lot) finish(file *lotFile, stamp func(Facts) string) (Piece, error) {
	if err := cmp.Or(file.flush(), file.numbers.flush(file.parquetFile)); err != nil {
		return Piece{}, err
	}
	facts := Facts{IsTrash: file == l.trash, Rows: file.rows, Numbers: file.numbers.extents}
	if len(file.partition) > 0 {
		partition, err := input.NewPartition(l.layout.Schema, file.partition)
		if err != nil {
			return Piece{}, err
		}
		facts.Partition = partition
		l.warnOfValues(file)
	}
	if err := file.finish(stamp(facts)); err != nil {
		return Piece{}, err
	}

	receipt, err := file.stage.Seal()
	if err == nil {
		err = receipt.Commit(l.opener.Run.Context, l.opener.Store)
	}
	return Piece{file.key, facts.IsTrash, file.dir, file.rows, file.writer.Size()}, err
}

func (l *Lot) warnOfValues(file *lotFile) {
	for _, col := range l.layout.PartitionBy {
		field := l.layout.Schema.Field(col)
		if value := file.partition[field.Name]; value != nil && column.IsText(field.Type) && misleads(string(value)) {
			l.opener.Run.Notes.Add("other readers guess a partition's type from its name, and unless they are told "+
				"that `"+field.Name+"` is text, they will take its value for another in", file.dir)
		}
	}
}

// Discard frees the lot, and drops the files that were not committed.
func (l *Lot) Discard() {
	for file := range l.files {
		file.release()
		file.stage.Discard()
	}
}
