// Package job runs one call from Python. A job is started with a request in JSON,
// and then reports events until it is done: batches, and questions that only Python can answer.
package job

import (
	"cmp"
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

// An EventKind says what an Event is. The values are those of the C header.
type EventKind int

// The kinds of event.
const (
	Pending EventKind = iota // nothing has happened yet
	Batches                  // Batches holds rows of File, and Message the warnings so far if there are new ones
	Retract                  // the rows sent for File are void
	Ask                      // Message is a question, which needs a Reply
	Done                     // Message is the result or the error
)

// An Event is something that Python has to act on.
type Event struct {
	Kind    EventKind
	File    int
	Message []byte
	// Batches belong to whoever receives the event.
	Batches []arrow.RecordBatch

	replies chan Reply
	// handled, unless nil, is closed when the receiver comes back for the next event.
	handled chan struct{}
}

// A Reply answers a question. The job takes over its batch.
type Reply struct {
	Message []byte
	Schema  *arrow.Schema
	Batch   arrow.RecordBatch
	Err     error
}

// A Job is a call under way. One thread at a time may use it.
type Job struct {
	ctx    context.Context
	cancel context.CancelFunc
	run    *task.Run

	// An inline job has finished by the time Start returns, and has put its events in queue.
	inline    bool
	streaming bool
	queue     []Event
	events    chan Event
	urgent    chan struct{} // wakes Wait for them
	finished  chan struct{}
	asking    chan Reply    // of the latest question
	handling  chan struct{} // of the latest event
	warned    atomic.Int64  // the number of warnings at the latest batch
}

// Start begins a job. If input has a batch, that is all of the call's data and is small: the
// job then runs on the calling thread, as handing over to another would take longer than the work.
func Start(message []byte, input Reply) *Job { return start(message, input, nil) }

// start is Start on a given store, or on the one that the message asks for if that is nil.
func start(message []byte, input Reply, files store.Store) *Job {
	var envelope Envelope
	invalid := cmp.Or(input.Err, decode(message, &envelope))
	environment := envelope.Environment

	j := &Job{inline: input.Batch != nil, finished: make(chan struct{})}
	if j.inline {
		environment.Threads = 1
	}
	j.ctx, j.cancel = context.WithCancel(context.Background())
	j.run = task.NewRun(j.ctx, environment.Budget, environment.Threads)
	c := &call{environment: environment, job: j, whole: input}

	var result any
	work := func() (err error) {
		if invalid != nil {
			return invalid
		}
		result, err = c.run(envelope.Operation, envelope.Request, files)
		return err
	}
	finish := func(err error) {
		defer close(j.finished)
		c.closeInput()
		_ = j.send(Event{Kind: Done, Message: c.conclusion(result, err)}) // Nobody is listening after a cancellation.
	}
	if j.inline {
		if err := fault.Guard(work); !c.mustAsk {
			finish(err)
			return j
		}
		j.inline = false // A subquery comes before any row is read, so the work can start over.
	}

	// A stream may be one batch ahead of its reader. Other calls keep all that they are sent anyway.
	j.events, j.urgent = make(chan Event, 256), make(chan struct{}, 1)
	if j.streaming = environment.Streaming; j.streaming {
		j.events = make(chan Event, 1)
	}
	task.Go(work, finish)
	return j
}

func (j *Job) send(e Event) error {
	if j.inline {
		j.queue = append(j.queue, e)
		return nil
	}
	select {
	case j.events <- e:
	case <-j.ctx.Done():
		e.release()
		return j.ctx.Err()
	}

	// Batches that are only kept wait for the next event or timeout. Waking Python's thread takes a core from the
	// workers, which may then stand idle until the system has found that thread a place.
	if j.streaming || e.Kind != Batches || len(j.events) >= cap(j.events)/2 {
		select {
		case j.urgent <- struct{}{}:
		default:
		}
	}
	return nil
}

func (e Event) release() {
	for _, batch := range e.Batches {
		batch.Release()
	}
}

// Send implements input.Output.
func (j *Job) Send(file int, batches ...arrow.RecordBatch) error {
	e := Event{Kind: Batches, File: file, Batches: batches}
	// A caller that stops early never gets the last event, and so not the warnings in it.
	if n := int64(j.run.Notes.Len()); j.warned.Swap(n) != n {
		e.Message, _ = json.Marshal(wordings(j.run.Notes.Warnings())) // Strings cannot fail.
	}
	if j.streaming && j.isWide(batches) {
		e.handled = make(chan struct{})
	}
	if err := j.send(e); err != nil || e.handled == nil {
		return err
	}
	select {
	case <-e.handled:
		return nil
	case <-j.ctx.Done():
		return j.ctx.Err()
	}
}

// isWide reports whether batches have so many arrays that a stream cannot afford to be ahead of its reader.
func (j *Job) isWide(batches []arrow.RecordBatch) bool {
	var arrays int64
	for _, batch := range batches {
		arrays += batch.NumCols()
	}
	return arrays*input.BytesPerArray > j.run.Budget/32
}

// Retract implements input.Output.
func (j *Job) Retract(file int) error { return j.send(Event{Kind: Retract, File: file}) }

// ask puts a question to Python, and waits for the reply.
func (j *Job) ask(question Question) (Reply, error) {
	message, err := json.Marshal(question)
	if err != nil {
		return Reply{}, err
	}
	replies := make(chan Reply)
	if err := j.send(Event{Kind: Ask, Message: message, replies: replies}); err != nil {
		return Reply{}, err
	}
	select {
	case reply := <-replies:
		return reply, reply.Err
	case <-j.ctx.Done():
		return Reply{}, j.ctx.Err()
	}
}

// Wait returns the next event, or a Pending one after the timeout.
func (j *Job) Wait(timeout time.Duration) (e Event) {
	if len(j.queue) > 0 {
		e, j.queue = j.queue[0], j.queue[1:]
		return e
	}
	if j.handling != nil {
		close(j.handling)
		j.handling = nil
	}
	for timer := time.After(timeout); len(j.events) == 0; {
		select {
		case <-j.urgent:
		case <-timer:
			return e
		}
	}
	e = <-j.events
	j.asking, j.handling = e.replies, e.handled
	return e
}

// Reply answers the question that Wait has just returned.
func (j *Job) Reply(reply Reply) { j.asking <- reply }

// Progress returns the bytes of input that are done, and their total as far as it is known.
func (j *Job) Progress() (done, total int64) { return j.run.BytesDone.Load(), j.run.BytesTotal.Load() }

// Close cancels the job if it is still running, waits until it has cleaned up, and frees what was not collected.
func (j *Job) Close() {
	j.cancel()
	<-j.finished
	for len(j.events) > 0 {
		(<-j.events).release()
	}
	for _, e := range j.queue {
		e.release()
	}
}

// Failure returns the last event of a job that cannot go on because of err.
func Failure(err error) Event {
	message, _ := json.Marshal(Conclusion{Error: raised(err, nil)})
	return Event{Kind: Done, Message: message}
}
