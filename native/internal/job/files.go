package job

import (
	"io"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// These operations are how Python reaches the store for its own small files.

// exists is false also for what the caller may not see.
func (c *call) exists(r PathRequest) (bool, error) {
	_, err := c.opener.Store.Stat(c.context(), r.Path)
	if fault.Skippable(err, r.Path) || fault.Is(err, fault.Refused) {
		return false, nil
	}
	return err == nil, err
}

func (c *call) resolve(r PathRequest) (string, error) {
	return c.opener.Store.Resolve(c.context(), r.Path)
}

// A BytesRequest asks for the content of a small file.
type BytesRequest struct {
	Path string `json:"path"`
	// MostMB is the limit for its kind of file, or 0. What names that kind, as in "a contract".
	MostMB int64  `json:"most_mb"`
	What   string `json:"what"`
}

func (c *call) readBytes(r BytesRequest) ([]byte, error) {
	file, err := c.opener.OpenRaw(r.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if r.MostMB > 0 && file.Size > r.MostMB<<20 {
		return nil, fault.New(fault.Value, "%s is larger than %d MB, which is the limit for %s. Is it the right file?",
			r.Path, r.MostMB, r.What)
	}
	if file.Size > c.job.run.Limit()/4 { // It crosses as text, in several copies.
		return nil, fault.TooBig(r.Path, 4*file.Size)
	}
	content := make([]byte, file.Size)
	_, err = file.ReadAt(content, 0)
	return content, fault.InFile(r.Path, err)
}

// A TextRequest asks for a file to be replaced.
type TextRequest struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

func (c *call) writeText(r TextRequest) (Nothing, error) {
	return Nothing{}, store.WriteFile(c.context(), c.opener.Store, r.Path, func(draft io.Writer) error {
		_, err := io.WriteString(draft, r.Text)
		return err
	})
}
