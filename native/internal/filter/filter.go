// Package filter applies rules to the files of a target, and gives counts, a report, or clean and trash rows.
package filter

import (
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
}

// A Filter is one call's rules, compiled for its target.
type Filter struct {
	*input.Opener
	Settings
	set *rule.Set
	// Known holds what compiling asked about the target's columns, so that a cluster's workers read
	// the rules the same way.
	Known Known
}

// Known says, for some names, whether the target has such a column.
type Known map[string]bool

// Has implements rule.Target.
func (k Known) Has(name string) bool { return k[name] }

// Names implements rule.Target.
func (Known) Names() []string { return nil }

func (Known) String() string { return "the target" }

// New compiles the rules against the columns of files. name stands for them in messages.
func New(opener *input.Opener, settings Settings, name string, files []target.File) (*Filter, error) {
	s := newSurvey(opener, name, files)
	set, err := rule.Compile(settings.Rules, settings.OnMissing, s)
	if err != nil && s.failure != nil && (!settings.SkipErrors || !fault.Is(s.failure, fault.IO)) {
		return nil, s.failure // The column may well be in the file that cannot be read.
	}
	if err != nil && !s.sawColumns {
		// No file says anything about the columns, so only the rules' syntax can be checked.
		settings.OnMissing = rule.MissingSkips
		set, err = rule.Compile(settings.Rules, settings.OnMissing, s)
	}
	return &Filter{Opener: opener, Settings: settings, set: set, Known: s.answers}, err
}

// Resume compiles the rules as New did for a filter with those settings and that knowledge.
func Resume(opener *input.Opener, settings Settings, known Known) (*Filter, error) {
	set, err := rule.Compile(settings.Rules, settings.OnMissing, known)
	if err != nil { // New has accepted the rules, so it was for want of any readable file.
		set, err = rule.Compile(settings.Rules, rule.MissingSkips, known)
	}
	return &Filter{Opener: opener, Settings: settings, set: set, Known: known}, err
}
