package filter

import (
	"maps"
	"slices"
	"sync"

	"basalticred/native/internal/column"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// A survey finds out which columns a target has. It opens one file, and the rest
// only if it is asked about a name that this file lacks.
type survey struct {
	opener *input.Opener
	name   string
	files  []target.File
	stage  int // 0: no file opened; 1: the first; 2: all

	mu         sync.Mutex
	names      map[string]string // by their folded form
	sawColumns bool
	failure    error // of the first file that cannot be read
	failedAt   int
	answers    Known
}

func newSurvey(opener *input.Opener, name string, files []target.File) *survey {
	s := &survey{opener: opener, name: name, files: files, names: map[string]string{}, answers: Known{}}
	for _, file := range files {
		for _, key := range file.Keys() {
			s.names[column.Fold(key.Name)] = key.Name
		}
	}
	return s
}

func (s *survey) String() string { return s.name }

func (s *survey) Names() []string { return slices.Sorted(maps.Values(s.names)) }

func (s *survey) Has(name string) bool {
	folded := column.Fold(name)
	found := func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, ok := s.names[folded]
		return ok
	}
	if !found() && s.stage == 0 && len(s.files) > 0 {
		s.look(0, false)
		s.stage = 1
	}
	if !found() && s.stage == 1 {
		s.stage = 2
		err := s.opener.Each(len(s.files), func(i int) error {
			s.look(i, true)
			if found() {
				return task.ErrEnough
			}
			return nil
		})
		if err == task.ErrEnough {
			s.stage = 1
		} else if err != nil {
			s.failure = err
		}
	}
	s.answers[name] = found()
	return s.answers[name]
}

func (s *survey) look(i int, thoroughly bool) {
	var names []string
	isEmptyText := false
	err := s.opener.With(s.files[i].Path, func(t *input.Table) (err error) {
		if thoroughly {
			err = t.SettleNames()
		}
		names = rule.Names(t.Schema().Fields())
		isEmptyText = len(names) == 0 && t.IsGuessed()
		return err
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		s.names[column.Fold(name)] = name
	}
	s.sawColumns = s.sawColumns || err == nil && !isEmptyText
	if err != nil && (s.failure == nil || i < s.failedAt) {
		s.failure, s.failedAt = err, i
	}
}
