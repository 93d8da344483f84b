package s3

import (
	"context"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"basalticred/native/internal/store"
)

// List implements store.Store. Every file comes with its version.
func (s *Store) List(ctx context.Context, dir string, _ func(string) bool) ([]store.Entry, error) {
	at, err := s.locate(dir)
	if err != nil {
		return nil, err
	}
	entries, exists, err := s.list(ctx, at, "")
	if err == nil && !exists && at.key != "" {
		return nil, missing("list", at)
	}
	return entries, s.explain("list", at, err)
}

// list returns the entries whose names start so. A directory may exist by a key of its own, and have none.
func (s *Store) list(ctx context.Context, dir place, start string) (entries []store.Entry, exists bool, err error) {
	request := sdk.ListObjectsV2Input{
		Bucket: &dir.bucket, Prefix: new(dir.prefix() + start), Delimiter: new("/"),
		EncodingType: types.EncodingTypeUrl, // XML cannot hold every key.
	}
	seen := map[string]bool{} // A directory can end one page and begin the next.
	for {
		page, err := s.page(ctx, dir, &request)
		if err != nil {
			return nil, false, err
		}
		add := func(key *string, info store.Info) {
			name, ok := nameIn(dir, key, page.EncodingType)
			if !ok {
				err = garbled("its listing has a key that was not asked for")
			}
			if exists = true; name != "" && !seen[name] {
				seen[name], entries = true, append(entries, entryOf(name, info))
			}
		}
		for _, file := range page.Contents {
			add(file.Key, store.Info{Kind: store.Regular, Version: versionOf(aws.ToInt64(file.Size), file.ETag)})
		}
		for _, below := range page.CommonPrefixes {
			add(below.Prefix, store.Info{Kind: store.Directory})
		}

		if err != nil || !*page.IsTruncated {
			return entries, exists, err
		}
		next := aws.ToString(page.NextContinuationToken)
		if next == "" || next == aws.ToString(request.ContinuationToken) {
			return nil, false, garbled("its listing is incomplete, and does not say where it goes on")
		}
		request.ContinuationToken = &next
	}
}

func (s *Store) page(
	ctx context.Context, dir place, request *sdk.ListObjectsV2Input,
) (page *sdk.ListObjectsV2Output, err error) {
	err = s.try(ctx, dir, func(ctx context.Context, client *sdk.Client) (err error) {
		// The SDK would take any web page, or an empty answer, for a listing of nothing.
		// A bare 404 is a gateway's, and must not pass for a directory that is gone.
		page, err = client.ListObjectsV2(ctx, request)
		if err == nil && page.IsTruncated == nil || codeOf(err) == "NotFound" {
			return garbled("its answer is no listing. " + endpointRemedy)
		}
		return err
	})
	return page, err
}

// nameIn returns what follows a directory in a listed key.
func nameIn(dir place, listed *string, encoding types.EncodingType) (name string, ok bool) {
	key := aws.ToString(listed)
	if encoding == types.EncodingTypeUrl {
		var err error
		if key, err = url.QueryUnescape(key); err != nil {
			return "", false
		}
	}
	return strings.CutPrefix(key, dir.prefix())
}

// entryOf shows as a link what no clean key can name, such as the middle of a//b, so that a listing warns of it.
func entryOf(name string, info store.Info) store.Entry {
	if trimmed, isDir := strings.CutSuffix(name, "/"); isDir {
		name, info = trimmed, store.Info{Kind: store.Directory}
	}
	if name == "" || name == "." || name == ".." {
		return store.Entry{Name: "/" + name + "/", Info: store.Info{Kind: store.Link}}
	}
	return store.Entry{Name: name, Info: info}
}

func (s *Store) isDirectory(ctx context.Context, at place) (bool, error) {
	page, err := s.page(ctx, at, &sdk.ListObjectsV2Input{
		Bucket: &at.bucket, Prefix: new(at.prefix()), Delimiter: new("/"), MaxKeys: new(int32(1)),
		EncodingType: types.EncodingTypeUrl,
	})
	if err != nil {
		return false, err
	}
	return at.key == "" || len(page.Contents)+len(page.CommonPrefixes) > 0 || *page.IsTruncated, nil
}
