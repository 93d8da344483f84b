package store

import (
	"context"
	"io"
)

// WriteFile replaces a file with what write produces, whole or not at all.
func WriteFile(ctx context.Context, s Store, key string, write func(io.Writer) error) error {
	draft, err := s.Create(ctx, key, Precondition{})
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := write(draft); err != nil {
		return err
	}
	return draft.Commit(ctx)
}

// CopyAndRemove is Move for two keys between which nothing can be renamed.
func CopyAndRemove(ctx context.Context, s Store, from, to string) error {
	if err := CopyFile(ctx, s, from, nil, to); err != nil {
		return err
	}
	return s.Remove(ctx, from)
}

// CopyFile gives another key the bytes of a file, which is opened as by Store.Open.
func CopyFile(ctx context.Context, s Store, from string, expected *Version, to string) error {
	object, err := s.Open(ctx, from, expected)
	if err != nil {
		return err
	}
	defer object.Close()
	return WriteFile(ctx, s, to, func(w io.Writer) error { return Copy(ctx, w, object) })
}

// Copy writes all the bytes of an object.
func Copy(ctx context.Context, to io.Writer, from Object) error {
	size := from.Version().Size
	piece := make([]byte, min(size, copyBytes))
	for offset := int64(0); offset < size; offset += int64(len(piece)) {
		piece = piece[:min(int64(len(piece)), size-offset)]
		if err := from.Read(ctx, piece, offset); err != nil {
			return err
		}
		if _, err := to.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// Each piece may be a request.
const copyBytes = 8 << 20
