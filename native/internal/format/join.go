package format

import (
	"basalticred/native/internal/fault"
	"basalticred/native/internal/task"
)

// joined makes one part of each run of small ones, so that they fill a row group together.
func joined(next func() (*Part, error), size int64) func() (*Part, error) {
	var failed error // delivered after the parts that precede it
	return func() (*Part, error) {
		var members []*Part
		whole := &Part{}
		for failed == nil && !whole.Last && whole.Size < size {
			var part *Part
			part, failed = guardedNext(next)
			if part == nil {
				whole.Last = failed == nil
				break
			}
			members = append(members, part)
			whole.Rows += part.Rows
			if part.Rows < 0 {
				whole.Rows = -1 << 62 // It stays negative, whatever the others add.
			}
			whole.Bytes += part.Bytes
			whole.Size += part.Size
			whole.FetchBytes += part.FetchBytes
			whole.Last = part.Last
			if part.Size == 0 {
				break
			}
		}
		if len(members) == 0 {
			return nil, failed
		}
		whole.Fetch = func() (err error) {
			for _, part := range members {
				if part.Fetch != nil && err == nil {
					err = part.Fetch()
				}
			}
			return err
		}
		whole.Read = func(yield func(*Chunk) error) error {
			defer func() {
				for _, unread := range members {
					discard(unread)
				}
			}()
			for len(members) > 0 {
				part := members[0]
				members = members[1:]
				if err := part.Read(yield); err != nil {
					return err
				}
			}
			return nil
		}
		return whole, nil
	}
}

func guardedNext(next func() (*Part, error)) (part *Part, err error) {
	err = fault.Guard(func() (err error) {
		part, err = next()
		return err
	})
	return part, err
}

// discard frees a part that is not wanted.
func discard(part *Part) {
	_ = fault.Guard(func() error { return part.Read(func(*Chunk) error { return task.ErrEnough }) })
}
