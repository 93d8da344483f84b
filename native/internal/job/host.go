package job

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/format"
	"basalticred/native/internal/format/hosted"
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

// A stream is a reader in Python.
type stream struct {
	call   *call
	number int64
	schema *arrow.Schema
	// shared is set for the call's own data, which can be read only once, however often it is opened.
	shared bool
}

// OpenStream implements format.Host.
func (c *call) OpenStream(reader, path string, block int) (format.Stream, error) {
	s := &stream{call: c, number: c.streams.Add(1), schema: c.whole.Schema, shared: reader == hosted.Input}
	if s.shared && c.input != nil {
		return c.input, nil
	}
	if !c.job.inline {
		reply, _, err := c.ask(Question{Open: &OpenStream{s.number, reader, path, block}})
		s.schema = reply.Schema
		if err != nil {
			return nil, err
		}
	}
	if s.shared {
		c.input = s
	}
	return s, nil
}

func (s *stream) Schema() *arrow.Schema { return s.schema }

func (s *stream) Next() (arrow.RecordBatch, bool, error) {
	if c := s.call; c.job.inline {
		batch := c.whole.Batch
		c.whole.Batch = nil
		return batch, true, nil
	}
	reply, _, err := s.call.ask(Question{Next: s.number})
	return reply.Batch, false, err
}

func (s *stream) Close() {
	if !s.shared {
		_, _, _ = s.call.ask(Question{Close: s.number}) // Python closes what is left when the job ends.
	}
}

func (c *call) closeInput() {
	if c.whole.Batch != nil {
		c.whole.Batch.Release()
	}
}
