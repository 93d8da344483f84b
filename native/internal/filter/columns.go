package filter

import (
	"maps"
	"slices"
	"sync"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// Known says, for some names, whether a snapshot has such a column.
type Known map[string]bool

// Has implements rule.Columns.
func (k Known) Has(name string) bool { return k[name] }

// Names implements rule.Columns.
func (Known) Names() []string { return nil }

func (Known) String() string { return "the target" }

// A columnFinder finds out which columns a snapshot has. It opens one file, and the rest
// only if it is asked about a name that this file lacks.
type columnFinder struct {
	opener *input.Opener
	name   string
	files  []target.File
	// sawFirst and sawAll say how far it has looked.
	sawFirst, sawAll bool
	answers          Known

	mu     sync.Mutex        // guards what follows
	names  map[string]string // by their folded form
	sawAny bool              // a file has told its columns
	// unreadable holds the errors that are a file's own, by its index. fatal is the first of another kind.
	unreadable map[int]error
	fatal      error
}

func newColumnFinder(opener *input.Opener, name string, files []target.File) *columnFinder {
	c := &columnFinder{
		opener: opener, name: name, files: files,
		answers: Known{}, names: map[string]string{}, unreadable: map[int]error{},
	}
	for _, file := range files {
		for _, key := range file.Partition {
			c.names[column.Fold(key.Name)] = key.Name
		}
	}
	return c
}

func (c *columnFinder) String() string { return c.name }

func (c *columnFinder) Names() []string { return slices.Sorted(maps.Values(c.names)) }

func (c *columnFinder) Has(name string) bool {
	folded := column.Fold(name)
	found := func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		_, ok := c.names[folded]
		return ok
	}
	if !found() && !c.sawFirst && len(c.files) > 0 {
		c.sawFirst = true
		c.fatal = c.look(0, false)
	}

	if !found() && !c.sawAll && c.fatal == nil {
		err := c.opener.EachFile(c.opener.Run.Workers, c.files, func(i int) error {
			if err := c.look(i, true); err != nil || !found() {
				return err
			}
			return task.ErrEnough
		})
		if err != task.ErrEnough {
			c.sawAll, c.fatal = true, err
		}
	}
	c.answers[name] = found()
	return c.answers[name]
}

// look takes in the names of one file. It fails if the store does, since a column that is taken
// for absent could change what a rule means.
func (c *columnFinder) look(i int, thoroughly bool) error {
	var names []string
	isEmptyText := false
	err := c.opener.With(c.files[i], func(t *input.Table) (err error) {
		if thoroughly {
			err = t.InferNames()
		}
		names = rule.Names(t.Schema().Fields())
		isEmptyText = len(names) == 0 && t.IsInferred()
		return err
	})
	if fault.IsSystemic(err) {
		return err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range names {
		c.names[column.Fold(name)] = name
	}
	c.sawAny = c.sawAny || err == nil && !isEmptyText
	if err != nil {
		c.unreadable[i] = err
	}
	return nil
}

// failure returns the error to give in place of compiling's result, if there is one. A column that
// seems to be missing may well be in a file that cannot be read, so that is the one to tell of.
func (c *columnFinder) failure(compilingFailed, skipErrors bool) error {
	if c.fatal != nil || !compilingFailed || len(c.unreadable) == 0 {
		return c.fatal
	}
	first := slices.Min(slices.Collect(maps.Keys(c.unreadable)))
	if skipErrors && fault.Skippable(c.unreadable[first], c.files[first].Path) {
		return nil
	}
	return c.unreadable[first]
}
