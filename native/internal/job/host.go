package job

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/format"
	"basalticred/native/internal/format/hosted"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

func (c *call) ask(q Question) (Reply, Answer, error) {
	var a Answer
	reply, err := c.job.ask(q)
	if err == nil {
		err = decode(reply.Message, &a)
	}
	if a.Error != nil {
		err = a.Error
	}
	return reply, a, err
}

// Describes implements target.Describer.
func (c *call) Describes(name string) bool { return slices.Contains(c.environment.Described, name) }

// Describe implements target.Describer.
func (c *call) Describe(name string) (*target.Description, error) {
	_, answer, err := c.ask(Question{Describe: name})
	return answer.Description, err
}

// A stream is a reader in Python.
type stream struct {
	call   *call
	number int64
	schema *arrow.Schema
	// shared is set for the call's own data, which can be read only once, however often it is opened.
	shared bool

	// atOnce is the number of batches to ask for in a row. Those in ready come before the end or the error.
	atOnce int
	ready  []arrow.RecordBatch
	ended  bool
	err    error
}

// Python gets a core only once a worker is idle, which then waits for it. Data in memory makes that rare.
const maxBatchesAtOnce = 16

// OpenStream implements format.Host.
func (c *call) OpenStream(reader, path string, block int) (format.Stream, error) {
	isInput := reader == hosted.Input
	switch {
	case isInput && c.whole.Batch != nil:
		return &wholeStream{batch: c.whole.Batch, schema: c.whole.Schema}, nil
	case isInput && c.input != nil:
		return c.input, nil
	case c.job.inline:
		c.mustAsk = true
		return nil, errors.New("an inline job cannot ask")
	}

	s := &stream{call: c, number: c.streams.Add(1), shared: isInput && !c.isInputKept}
	reply, answer, err := c.ask(Question{Open: &OpenStream{s.number, reader, path, block}})
	if err != nil {
		return nil, err
	}
	if s.atOnce = 1; answer.InMemory && !c.environment.Plain {
		batchBytes := int64(reply.Schema.NumFields()+1) * task.BytesPerColumn
		s.atOnce = int(max(1, min(maxBatchesAtOnce, c.job.run.Budget/64/batchBytes)))
	}
	if s.schema = reply.Schema; s.shared {
		c.input = s
	}
	return s, nil
}

// KeepInput implements format.Host.
func (c *call) KeepInput() (err error) {
	if c.whole.Batch == nil && !c.isInputKept {
		c.input, c.isInputKept = nil, true
		_, _, err = c.ask(Question{KeepInput: true})
	}
	return err
}

func (s *stream) Schema() *arrow.Schema { return s.schema }

func (s *stream) Next() (arrow.RecordBatch, bool, error) {
	for more := len(s.ready) == 0; more && !s.ended; more = len(s.ready) < s.atOnce {
		reply, _, err := s.call.ask(Question{Next: s.number})
		if s.ended, s.err = reply.Batch == nil || err != nil, err; reply.Batch != nil {
			s.ready = append(s.ready, reply.Batch)
		}
	}
	if len(s.ready) == 0 {
		return nil, false, s.err
	}
	batch := s.ready[0]
	s.ready = s.ready[1:]
	return batch, false, nil
}

func (s *stream) release() {
	Event{Batches: s.ready}.release()
	s.ready = nil
}

func (s *stream) Close() {
	if !s.shared {
		s.release()
		_, _, _ = s.call.ask(Question{Close: s.number}) // Python closes what is left when the job ends.
	}
}

// A wholeStream reads the one batch that Python has started the job with.
type wholeStream struct {
	batch  arrow.RecordBatch
	schema *arrow.Schema
}

func (s *wholeStream) Schema() *arrow.Schema { return s.schema }
func (s *wholeStream) Close()                {}

func (s *wholeStream) Next() (batch arrow.RecordBatch, last bool, err error) {
	if batch, s.batch = s.batch, nil; batch != nil {
		batch.Retain()
	}
	return batch, true, nil
}

func (c *call) closeInput() {
	if c.input != nil {
		c.input.release()
	}
	if c.whole.Batch != nil {
		c.whole.Batch.Release()
	}
}
