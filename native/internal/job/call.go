package job

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/spill"
	"basalticred/native/internal/store"
)

// A call is an operation being carried out.
type call struct {
	environment Environment
	job         *Job
	opener      *input.Opener

	streams atomic.Int64
	input   *stream // the data that Python passes in, once it is open
	whole   Reply   // all of that data, in a job that started inline
	// isInputKept is set once that data can be read again, and mustAsk if an inline job has needed Python.
	isInputKept, mustAsk bool
}

// run carries out an operation on a store, or on those that its keys name if that is nil.
func (c *call) run(name string, request json.RawMessage, files store.Store) (result any, err error) {
	operation, known := operations[name]
	if !known {
		return nil, fmt.Errorf("there is no operation %q", name)
	}
	e := c.environment
	if err := kernel.Use(e.Kernel); err != nil {
		return nil, err
	}

	if files == nil {
		files = c.stores()
	}
	scratch := spill.NewArea(e.Scratch, e.Budget/4)
	defer scratch.Close()
	c.opener, err = input.NewOpener(input.Config{
		Run: c.job.run, Store: files, Scratch: scratch, Host: c, Options: e.Read, Registered: e.Registered,
		Plain: e.Plain, Describer: c,
	})
	if err != nil {
		return nil, err
	}
	return operation.run(c, request)
}

func (c *call) context() context.Context { return c.job.ctx }

// conclusion is the message of the last event.
func (c *call) conclusion(result any, err error) []byte {
	notes := &c.job.run.Notes
	var conclusion any
	switch {
	case c.environment.Worker && err != nil:
		conclusion = WorkerConclusion{Error: fault.From(err), Notes: notes.Drain()}
	case err != nil:
		conclusion = Conclusion{Error: raised(err, notes.Warnings())}
	case c.environment.Worker:
		encoded, err := json.Marshal(result)
		if err != nil {
			return c.conclusion(nil, err)
		}
		conclusion = WorkerConclusion{Result: encoded, Notes: notes.Drain()}
	default:
		conclusion = Conclusion{Result: withoutNils(result), Warnings: wordings(notes.Warnings())}
	}

	message, err := json.Marshal(conclusion)
	if err != nil {
		return c.conclusion(nil, err)
	}
	return message
}
