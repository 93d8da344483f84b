package job

import (
	"encoding/json"
	"strings"
	"sync/atomic"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
	"basalticred/native/internal/vfs"
)

// A request is a call's arguments, and the settings that Python read from the environment for it.
type request struct {
	Op         string                         `json:"op"`
	Budget     int64                          `json:"budget"`
	Threads    int                            `json:"threads"`
	Root       string                         `json:"root"`
	Kernel     string                         `json:"kernel"`
	Plain      bool                           `json:"plain"`
	Registered map[string]format.Registration `json:"registered"`
	Read       format.Options                 `json:"read"`
	// Streaming is set if the caller takes batches one at a time.
	Streaming bool `json:"streaming"`
	// Spread is set if the caller has an executor. Assignment is set in that executor's workers.
	Spread     bool        `json:"spread"`
	Assignment *assignment `json:"assignment"`

	// Target is nil for data that Python passes in.
	Target          *string `json:"target"`
	PartitionFilter string  `json:"partition_filter"`
	filter.Settings
	// Thresholds is set in place of Rules for the built-in ones.
	Thresholds *rule.Thresholds `json:"thresholds"`

	// Each of the rest is for one or two operations.
	Slice     *catalog.Slice  `json:"slice"`
	Map       catalog.Options `json:"map"`
	Lake      publish.Lake    `json:"lake"`
	Parts     publish.Parts   `json:"parts"`
	Files     []target.File   `json:"files"`
	Output    string          `json:"output"`
	Text      string          `json:"text"`
	Row       int64           `json:"row"`
	Heal      bool            `json:"heal"`
	Normalize bool            `json:"normalize"`
}

// A call is a request being carried out.
type call struct {
	request
	job    *Job
	opener *input.Opener

	streams atomic.Int64
	input   *stream // the data that Python passes in, once it is open
	whole   Reply   // all of that data, in an inline job
}

func (c *call) run() (result any, err error) {
	if err := kernel.Use(c.Kernel); err != nil {
		return nil, err
	}
	env := &format.Env{
		Run:        c.job.run,
		FS:         &vfs.FS{},
		Options:    c.Read,
		Host:       c,
		Registered: c.Registered,
		Plain:      c.Plain,
	}
	if c.Root != "" {
		env.FS.Root = vfs.Resolve(c.Root)
	}
	if c.opener, err = input.NewOpener(env, c.Lake.Schema); err != nil {
		return nil, err
	}
	if c.Thresholds != nil {
		c.Rules = rule.BuiltIn(*c.Thresholds)
		c.OnMissing = rule.MissingBuiltIn
	}
	if c.Assignment != nil {
		return c.runAssignment()
	}
	return operations[c.Op](c)
}

// withWarnings adds the warnings that may explain an error, as a call that fails gives no others:
// a rule misses its column because a cover sheet was read. Those are the ones about its file, if it has one.
func withWarnings(e fault.Error, warnings []string) *fault.Error {
	for _, warning := range warnings {
		if e.Path == "" && (e.Kind == fault.Rule || e.Kind == fault.Mismatch) ||
			e.Path != "" && strings.Contains(warning, e.Path) {
			e.Message += "\nWarning: " + warning
		}
	}
	return &e
}

// conclusion is the message of the last event.
func (c *call) conclusion(result any, err error) []byte {
	var out struct {
		Result   any          `json:"result"`
		Error    *fault.Error `json:"error,omitempty"`
		Warnings []string     `json:"warnings,omitempty"`
		// A worker leaves its notes unfinished, for the coordinator to merge.
		Notes map[string][]string `json:"notes,omitempty"`
	}
	switch {
	case err != nil:
		out.Error = withWarnings(*fault.From(err), c.job.run.Notes.Warnings())
	case c.Assignment != nil:
		out.Result, out.Notes = result, c.job.run.Notes.Drain()
	default:
		out.Result = result
		out.Warnings = c.job.run.Notes.Warnings()
	}
	message, err := json.Marshal(out)
	if err != nil {
		return c.conclusion(nil, err)
	}
	return message
}
