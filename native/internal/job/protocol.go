package job

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/store/s3"
	"basalticred/native/internal/target"
)

// This file and the requests and results of the operations are all that crosses to Python as JSON.
// Python's types for them are generated: see wire_test.go.

// An Envelope is what starts a job.
type Envelope struct {
	Operation   string          `json:"operation"`
	Environment Environment     `json:"environment"`
	Request     json.RawMessage `json:"request"`
}

// An Environment holds what any operation may depend on. Go cannot see Python's os.environ, so all of it is sent.
type Environment struct {
	Budget  int64  `json:"budget"`
	Threads int    `json:"threads,omitempty"`
	Root    string `json:"root,omitempty"`
	Kernel  string `json:"kernel,omitempty"`
	// Scratch is the directory to spill to.
	Scratch string `json:"scratch"`
	// Storage is how to reach S3. It holds secrets.
	Storage s3.Settings `json:"storage,omitzero"`
	// Plain turns off the fast paths.
	Plain      bool                           `json:"plain,omitempty"`
	Registered map[string]format.Registration `json:"registered,omitempty"`
	Read       format.Options                 `json:"read,omitzero"`
	// Described lists the targets that are no paths, by the names that the request and Python know them by.
	Described []string `json:"described,omitempty"`
	// Streaming is set if the caller takes batches one at a time.
	Streaming bool `json:"streaming,omitempty"`
	// Executor is set if the caller has one, and Worker in that executor's workers.
	Executor bool `json:"executor,omitempty"`
	Worker   bool `json:"worker,omitempty"`
}

// A Conclusion is the message of the last event, unless the job is a worker's.
type Conclusion struct {
	Result   any             `json:"result,omitempty"`
	Error    *Raised         `json:"error,omitempty"`
	Warnings []fault.Wording `json:"warnings,omitempty"`
}

// Raised is an error as Python is to raise it.
type Raised struct {
	Kind    fault.Kind    `json:"kind"`
	Errno   int           `json:"errno,omitempty"`
	Message fault.Wording `json:"message"`
}

// A WorkerConclusion is the message of a worker's last event. Python passes it on to the coordinator,
// which finishes the error and the notes along with its own.
type WorkerConclusion struct {
	Result json.RawMessage     `json:"result,omitempty"`
	Error  *fault.Error        `json:"error,omitempty"`
	Notes  map[string][]string `json:"notes,omitempty"`
}

// A Question is something that only Python can do. One of its fields is set.
type Question struct {
	Open *OpenStream `json:"open,omitempty"`
	// Next asks for a batch of the stream with that number, and Close ends it.
	Next   int64   `json:"next,omitempty"`
	Close  int64   `json:"close,omitempty"`
	Spread *Spread `json:"spread,omitempty"`
	// Describe is that of target.Describer.
	Describe string `json:"describe,omitempty"`
	// KeepInput is that of format.Host.
	KeepInput bool `json:"keep_input,omitempty"`
}

// OpenStream asks for a reader, as format.Host does, and gives it a number above zero.
type OpenStream struct {
	Stream int64  `json:"stream"`
	Reader string `json:"reader"`
	Path   string `json:"path"`
	Block  int    `json:"block"`
}

// Spread asks for an operation to be run on the executor, as target.Cluster does.
type Spread struct {
	Operation string  `json:"operation"`
	Requests  []any   `json:"requests"`
	Sizes     []int64 `json:"sizes"`
}

// An Answer is the message of a Reply.
type Answer struct {
	Error *fault.Error `json:"error,omitempty"`
	// InMemory answers Open. It is set if the batches exist already, so that asking for them early costs nothing.
	InMemory bool `json:"in_memory,omitempty"`
	// Description answers Describe.
	Description *target.Description `json:"description,omitempty"`
	// Conclusions answer Spread, in the order of its requests. If one has an error, the others may be missing.
	Conclusions []WorkerConclusion `json:"conclusions,omitempty"`
}

// decode reads a message of Python's. A key that we do not know would be an argument that is
// ignored in silence, so it is an error.
func decode(message []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(message))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("a message is no %T: %w", into, err)
	}
	if decoder.More() {
		return fmt.Errorf("a message goes on after its %T", into)
	}
	return nil
}

func wordings(messages []string) (finished []fault.Wording) {
	for _, message := range messages {
		finished = append(finished, fault.Word(message))
	}
	return finished
}

// raised adds the warnings that may explain an error, as a call that fails gives no others:
// a rule misses its column because a cover sheet was read. Those are the ones about its file, if it has one.
func raised(err error, warnings []string) *Raised {
	e := fault.From(err)
	message := e.Message
	for _, warning := range warnings {
		if e.Path == "" && (e.Kind == fault.Rule || e.Kind == fault.Mismatch) ||
			e.Path != "" && strings.Contains(warning, e.Path) {
			message += fault.NewLine + "Warning: " + warning
		}
	}
	return &Raised{Kind: e.Kind, Errno: e.Errno, Message: fault.Word(message)}
}

// withoutNils returns a result whose nil slices and maps are empty ones, as JSON would have null for them.
func withoutNils(result any) any {
	copied := reflect.New(reflect.TypeOf(result)).Elem()
	copied.Set(reflect.ValueOf(result))
	fillNils(copied)
	return copied.Interface()
}

func fillNils(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer && !v.IsNil():
		fillNils(v.Elem())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fillNils(v.Field(i))
		}
	case kind == reflect.Map && v.IsNil():
		v.Set(reflect.MakeMap(v.Type()))
	case kind == reflect.Slice && v.IsNil():
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		for i := range v.Len() {
			fillNils(v.Index(i))
		}
	}
}
