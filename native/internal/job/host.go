package job

import (
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/hosted"
)

// A question is something that only Python can do.
type question struct {
	// Ask is "open", "next", "close" or "spread".
	Ask    string `json:"ask"`
	Stream int64  `json:"stream"`
	Reader string `json:"reader,omitempty"`
	Path   string `json:"path,omitempty"`
	Block  int    `json:"block"`
	// Assignments are for the workers of a cluster.
	Assignments []assignment `json:"assignments,omitempty"`
}

// An answer is the message of a Reply.
type answer struct {
	Error   *fault.Error `json:"error"`
	Reports []struct {
		Result json.RawMessage     `json:"result"`
		Notes  map[string][]string `json:"notes"`
	} `json:"reports"`
}

func (c *call) ask(q question) (Reply, answer, error) {
	var a answer
	reply, err := c.job.ask(q)
	if err == nil && len(reply.Message) > 0 {
		err = json.Unmarshal(reply.Message, &a)
	}
	if a.Error != nil {
		err = a.Error
	}
	return reply, a, err
}

// A stream is a reader in Python.
type stream struct {
	*call
	id     int64
	schema *arrow.Schema
	// shared is set for the call's own data, which can be read only once, however often it is opened.
	shared bool
}

// OpenStream implements format.Host.
func (c *call) OpenStream(reader, path string, block int) (format.Stream, error) {
	s := &stream{call: c, id: c.streams.Add(1), schema: c.whole.Schema, shared: reader == hosted.Input}
	if s.shared && c.input != nil {
		return c.input, nil
	}
	if !c.job.inline {
		reply, _, err := c.ask(question{Ask: "open", Stream: s.id, Reader: reader, Path: path, Block: block})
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
	if s.job.inline {
		batch := s.whole.Batch
		s.whole.Batch = nil
		return batch, true, nil
	}
	reply, _, err := s.ask(question{Ask: "next", Stream: s.id})
	return reply.Batch, false, err
}

func (s *stream) Close() {
	if !s.shared {
		_, _, _ = s.ask(question{Ask: "close", Stream: s.id}) // Python closes what is left when the job ends.
	}
}

func (c *call) closeInput() {
	if c.whole.Batch != nil {
		c.whole.Batch.Release()
	}
}
