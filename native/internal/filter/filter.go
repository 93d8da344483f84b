// Package filter applies rules to the files of a snapshot, and gives counts, a report, or clean and trash rows.
package filter

import (
	"slices"
	"time"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// Settings say what to check, and how.
type Settings struct {
	Rules      []rule.Rule `json:"rules"`
	OnMissing  string      `json:"on_missing"`
	WithSource bool        `json:"with_source"`
	// SkipErrors goes past files that cannot be read.
	SkipErrors bool `json:"skip_errors"`
	BatchRows  int  `json:"batch_rows"`
	// Now is the value of now(), in microseconds since the epoch.
	Now int64 `json:"now"`
	// LeftOut holds the indices of rules that keep their bit, but are not judged.
	LeftOut []int `json:"left_out,omitempty"`
}

func (s Settings) options() rule.Options {
	return rule.Options{OnMissing: s.OnMissing, Now: time.UnixMicro(s.Now).UTC()}
}

// A Spec is all that a cluster's worker needs to make the same Filter.
type Spec struct {
	Settings Settings `json:"settings"`
	// Known holds what compiling asked about the snapshot's columns, since that decides how rules are read.
	Known Known `json:"known"`
	// Across is nil unless there are rules across rows.
	Across *Across `json:"across"`
}

// A Filter is one call's rules, compiled for its snapshot.
type Filter struct {
	Spec   Spec
	opener *input.Opener
	set    *rule.Set
}

// New compiles the rules against the columns of files. name stands for them in messages.
func New(opener *input.Opener, settings Settings, name string, files []target.File) (*Filter, error) {
	columns := newColumnFinder(opener, name, files)
	set, err := rule.Compile(settings.Rules, settings.options(), columns)
	if failure := columns.failure(err != nil, settings.SkipErrors); failure != nil {
		return nil, failure
	}
	if err != nil && !columns.sawAny {
		// No file says anything about the columns, so only the rules' syntax can be checked.
		settings.OnMissing = rule.MissingSkips
		set, err = rule.Compile(settings.Rules, settings.options(), columns)
	}
	return &Filter{Spec{Settings: settings, Known: columns.answers}, opener, set}, err
}

// Resume makes the filter that a spec was taken from.
func Resume(opener *input.Opener, spec Spec) (*Filter, error) {
	set, err := rule.Compile(spec.Settings.Rules, spec.Settings.options(), spec.Known)
	if err != nil {
		return nil, err
	}
	if spec.Across != nil {
		err = spec.Across.join(opener)
	}
	return &Filter{spec, opener, set.Without(spec.Settings.LeftOut)}, err
}

// Through returns the filter with another opener of the same call.
func (f *Filter) Through(opener *input.Opener) *Filter { return &Filter{f.Spec, opener, f.set} }

// Skips reports whether err only means that the file cannot be read, and the settings say to go past it.
func (f *Filter) Skips(file target.File, err error) bool {
	return f.Spec.Settings.SkipErrors && fault.Skippable(err, file.Path)
}

// EachFile runs fn on so many files at once, and returns those that it had to skip, in order.
func (f *Filter) EachFile(atOnce int, files []target.File, fn func(target.File) error) ([]FileError, error) {
	run := f.opener.Run
	run.BytesTotal.Add(target.Size(files))
	skipped := make([]FileError, len(files))
	err := f.opener.EachFile(atOnce, files, func(i int) error {
		err := fn(files[i])
		if !f.Skips(files[i], err) {
			return err
		}
		run.Notes.Add("files that cannot be read are skipped", fault.From(err).Message)
		skipped[i] = FileError{files[i].Rel, err.Error()}
		return nil
	})
	return slices.DeleteFunc(skipped, func(e FileError) bool { return e.Message == "" }), err
}
