package s3

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/s3/s3test"
	"basalticred/native/internal/store/storetest"
	"basalticred/native/internal/task"
)

type Fault = s3test.Fault

// With this budget, parts are as small as they can be.
const testBudget = 512 << 20

func newStore(t *testing.T, settings Settings) *Store {
	s, err := New(t.Context(), Config{Settings: settings, Budget: testBudget, Scratch: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	s.pause = 100 * time.Microsecond
	return s
}

// A rig is a store on an empty directory.
type rig struct {
	*testing.T
	*Store
	server *s3test.Server
	top    place
}

func newRig(t *testing.T) rig {
	server, url := s3test.Start(t)
	top, _ := parse(url)
	return rig{t, newStore(t, Settings{Variables: server.Variables()}), server, top}
}

// impatient returns another call's store on the same bucket, which gives up within a second.
func (r rig) impatient() rig {
	variables := r.server.Variables()
	variables[timeoutVariable] = "0.9"
	r.Store = newStore(r.T, Settings{Variables: variables})
	return r
}

func (r rig) url(key string) string { return store.Join(r.top.String(), key) }

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) wantError(err error, errno syscall.Errno, words string) {
	r.Helper()
	if !fault.HasErrno(err, errno) || !strings.Contains(err.Error(), words) {
		r.Errorf("got the error %v, and not %q with %q", err, errno, words)
	}
}

func (r rig) write(key string, content []byte, when store.Precondition) error {
	draft, err := r.Create(r.Context(), r.url(key), when)
	r.must(err)
	defer draft.Discard()
	_, err = draft.Write(content)
	return cmp.Or(err, draft.Commit(r.Context()))
}

// plant writes any key, as another program could.
func (r rig) plant(key string, content []byte) {
	_, err := r.server.SDK().PutObject(r.Context(),
		&sdk.PutObjectInput{Bucket: &r.top.bucket, Key: new(r.top.prefix() + key), Body: bytes.NewReader(content)})
	r.must(err)
}

func (r rig) read(key string) ([]byte, error) {
	object, err := r.Open(r.Context(), r.url(key), nil)
	if err != nil {
		return nil, err
	}
	content := make([]byte, object.Version().Size)
	return content, object.Read(r.Context(), content, 0)
}

func (r rig) wantContent(key string, want []byte) {
	r.Helper()
	if got, err := r.read(key); err != nil || !bytes.Equal(got, want) {
		r.Errorf("%s has %d other bytes, with the error %v", key, len(got), err)
	}
}

// wantOnly checks the keys in the directory, and the keys of its uploads after a plus sign.
func (r rig) wantOnly(want ...string) {
	r.Helper()
	r.server.Inject()
	client, bucket, prefix := r.server.SDK(), r.top.bucket, r.top.prefix()
	objects, err := client.ListObjectsV2(r.Context(), &sdk.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix})
	r.must(err)
	var got []string
	for _, object := range objects.Contents {
		got = append(got, strings.TrimPrefix(*object.Key, prefix))
	}
	open, err := client.ListMultipartUploads(r.Context(),
		&sdk.ListMultipartUploadsInput{Bucket: &bucket, Prefix: &prefix})
	if err == nil {
		for _, upload := range open.Uploads {
			got = append(got, "+"+strings.TrimPrefix(*upload.Key, prefix))
		}
	} else if codeOf(err) != "NoSuchUpload" {
		r.Fatal(err)
	}
	if !slices.Equal(got, want) {
		r.Errorf("the bucket has %q, and not %q", got, want)
	}
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content)
	return content
}

var small, large = noise(100_000), noise(minPartBytes + 1000)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (store.Store, string) {
		r := newRig(t)
		return r.Store, r.url("lake")
	})
}

func TestConformanceOfUploadsInParts(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (store.Store, string) {
		r := newRig(t)
		r.room.Store(0)
		return sealing{r.Store}, r.url("lake")
	})
}

// sealing seals each draft before its commit, which without room sends even a small one as a part.
type sealing struct{ *Store }

type sealingDraft struct{ store.Draft }

func (s sealing) Create(ctx context.Context, key string, when store.Precondition) (store.Draft, error) {
	draft, err := s.Store.Create(ctx, key, when)
	return sealingDraft{draft}, err
}

func (d sealingDraft) Commit(ctx context.Context) error {
	if err := d.Seal(ctx); err != nil {
		return err
	}
	return d.Draft.Commit(ctx)
}

func TestListingOfManyAndOddKeys(t *testing.T) {
	r := newRig(t)
	want := []string{"a+b c", "dir", "é\t&<"}
	for i := range 1003 {
		want = append(want, fmt.Sprint("f", i))
	}
	r.must(task.Each(t.Context(), 8, len(want), func(i int) error {
		return r.write("lake/"+strings.Replace(want[i], "dir", "dir/x", 1), nil, store.Precondition{})
	}))
	r.plant("lake-2/y", nil)

	entries, err := r.List(t.Context(), r.url("lake/"), nil)
	r.must(err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name)
	}
	if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("listed %d names, and not %d", len(got), len(want))
	}

	r.server.Inject(Fault{Match: "GET .*continuation", Status: 500})
	_, err = r.List(t.Context(), r.url("lake"), nil)
	r.wantError(err, syscall.EIO, "cannot list")
}

func TestNamesThatNoKeyHasAreShownAsLinks(t *testing.T) {
	for name, want := range map[string]store.Kind{"/": store.Link, "../": store.Link, "a/": store.Directory} {
		if got := entryOf(name, store.Info{}); got.Kind != want || got.Name == "" {
			t.Errorf("%q is listed as %v", name, got)
		}
	}
}

func TestFailuresThatPassAreRetried(t *testing.T) {
	for name, f := range map[string]Fault{
		"throttled": {Status: 503, Code: "SlowDown"}, "429": {Status: 429}, "500": {Status: 500}, "502": {Status: 502},
		"slow body": {Status: 400, Code: "RequestTimeout"}, "reset": {Do: s3test.Reset}, "cut": {Do: s3test.Cut},
		"lost": {Do: s3test.Lose},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			lock, err := r.Lock(t.Context(), r.url("lake"))
			r.must(err)
			r.must(r.checkConditions(t.Context(), r.top.child("a"), true))

			// Each kind of request meets it twice. Only a lost answer to the start of an upload leaves something.
			var faults []Fault
			for _, f.Match = range []string{
				"PUT .*partNumber", "PUT .*small", "PUT .*moved", "POST .*uploadId", "GET .*list-type", "GET .*uploads",
				"GET .*large", "GET .*moved", "HEAD", "DELETE .*small", "DELETE .*lock",
			} {
				f.Times = 2
				faults = append(faults, f)
			}
			r.server.Inject(faults...)
			r.must(lock.Sweep(t.Context(), true))
			r.must(r.write("lake/small", small, store.Precondition{Absent: true}))
			r.must(r.write("lake/large", large, store.Precondition{Absent: true}))
			r.must(r.Move(t.Context(), r.url("lake/small"), r.url("lake/moved")))
			r.wantContent("lake/large", large)
			r.wantContent("lake/moved", small)
			lock.Release(false)
			r.wantOnly("lake/large", "lake/moved")
		})
	}
}

func TestAnAnswerThatIsLostDoesNotHideALostRace(t *testing.T) {
	for _, content := range [][]byte{small, large} {
		r := newRig(t)
		r.must(r.write("a", content, store.Precondition{Absent: true}))
		r.server.Inject(Fault{Match: `PUT /[^?]*/a\?(x-id|$)|POST .*uploadId`, Do: s3test.Lose, Times: 1})
		r.wantError(r.write("a", content, store.Precondition{Absent: true}), syscall.EEXIST, "another writer")
		r.wantOnly("a")
	}
}

func TestAnErrorWithinASuccessIsOne(t *testing.T) {
	for _, code := range []string{"InternalError", ""} {
		r := newRig(t)
		r.plant("a", small)
		r.server.Inject(Fault{Match: "POST .*uploadId|PUT .*moved", Status: 200, Code: code})
		r.wantError(r.write("large", large, store.Precondition{}), syscall.EIO, "cannot write")
		r.wantError(r.Move(t.Context(), r.url("a"), r.url("moved")), syscall.EIO, "cannot write")
		r.wantOnly("a")
	}
}

func TestFailuresThatLastAreTheStores(t *testing.T) {
	for _, c := range []struct {
		Fault
		errno syscall.Errno
		words string
	}{
		{Fault{Status: 503, Code: "SlowDown"}, syscall.EIO, "Try again later"},
		{Fault{Do: s3test.Hang}, syscall.ETIMEDOUT, "it does not answer"},
		{Fault{Do: s3test.Reset}, syscall.EIO, "Check aws_endpoint_url"},
		{Fault{Status: 400, Code: "ExpiredToken"}, syscall.EACCES, "does not accept the keys (ExpiredToken)"},
		{Fault{Status: 404, Code: "NoSuchBucket"}, syscall.ENOENT, "has no bucket"},
		{Fault{Status: 200}, syscall.EIO, "Check aws_endpoint_url"},
	} {
		t.Run(c.words, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			if c.Do == s3test.Hang {
				r = r.impatient()
			}
			r.server.Inject(c.Fault)
			ctx, key := t.Context(), r.url("a.csv")
			r.must(task.Each(ctx, 4, 4, func(i int) (err error) {
				switch i {
				case 0:
					_, err = r.Stat(ctx, key)
				case 1:
					_, err = r.List(ctx, key, nil)
				case 2:
					_, err = r.read("a.csv")
				case 3:
					_, err = r.Lock(ctx, key)
				}
				if r.wantError(err, c.errno, c.words); !fault.IsSystemic(err) || fault.Missing(err) {
					t.Errorf("%v is taken for the file's fault", err)
				}
				return nil
			}))
		})
	}
}

func TestAGatewaysNotFoundIsNoFileThatHasGone(t *testing.T) {
	r := newRig(t)
	r.plant("a", small)
	for _, method := range []string{"HEAD", "PUT", "DELETE"} {
		r.server.Inject(Fault{Match: method, Status: 404})
		r.wantError(r.Move(t.Context(), r.url("a"), r.url("b")), syscall.EIO, "it lists the file")
	}
	r.wantError(r.Remove(t.Context(), r.url("a")), syscall.EIO, "it lists the file")
	r.must(r.Remove(t.Context(), r.url("absent")))
	r.wantOnly("a", "b")
}

func TestAFailedUploadLeavesNothing(t *testing.T) {
	live := mem.Live()
	r := newRig(t)
	r.server.Inject(Fault{Match: "PUT .*partNumber=2", Status: 500})
	r.wantError(r.write("a", large, store.Precondition{}), syscall.EIO, "cannot write")
	r.wantOnly()

	ctx, cancel := context.WithCancel(t.Context())
	r.server.Inject(Fault{Match: "PUT .*partNumber", Do: s3test.Hang})
	time.AfterFunc(100*time.Millisecond, cancel)
	err := store.WriteFile(ctx, r.Store, r.url("a"), func(w io.Writer) error {
		_, err := w.Write(large)
		return err
	})
	if r.wantOnly(); !fault.Is(err, fault.Cancelled) || mem.Live() != live {
		t.Errorf("got the error %v, and %d bytes were not freed", err, mem.Live()-live)
	}
}

func TestAStoreThatIgnoresAHeaderGivesNoWrongBytes(t *testing.T) {
	r := newRig(t)
	r.plant("a", large)
	object, err := r.Open(t.Context(), r.url("a"), nil)
	r.must(err)

	r.server.Inject(Fault{Strip: []string{"Range"}})
	if err := object.Read(t.Context(), make([]byte, 10), 1); !fault.IsSystemic(err) {
		t.Errorf("without ranges, got the error %v", err)
	}
	r.server.Inject()
	r.plant("a", slices.Concat(large[1:], large[:1]))
	if !s3test.IsReal() { // The header is signed.
		r.server.Inject(Fault{Strip: []string{"If-Match"}})
	}
	if err := object.Read(t.Context(), make([]byte, 10), 1); !fault.Is(err, fault.Changed) {
		t.Errorf("without conditions, got the error %v", err)
	}
}

func TestAStoreThatIgnoresConditionsIsRefused(t *testing.T) {
	if s3test.IsReal() {
		t.Skip("the headers are signed")
	}
	for _, f := range []Fault{
		{Strip: []string{"If-None-Match"}}, {Strip: []string{"If-Match"}},
		{Match: "PUT", Status: 501, Code: "NotImplemented"},
	} {
		r := newRig(t)
		r.server.Inject(f)
		_, err := r.Lock(t.Context(), r.url("lake"))
		r.wantError(err, syscall.ENOTSUP, "does not honour conditional writes")
		r.wantError(r.write("a", small, store.Precondition{Absent: true}), syscall.ENOTSUP, "can only be read")
		r.wantOnly()
	}

	r := newRig(t)
	r.server.Inject(Fault{Match: "POST", Strip: []string{"If-None-Match"}})
	r.must(r.write("a", small, store.Precondition{Absent: true}))
	r.wantError(r.write("a", large, store.Precondition{Absent: true}), syscall.ENOTSUP, "If-None-Match")
	r.wantContent("a", small)
}

func TestTheRegionIsFoundOutUnlessOneIsNamed(t *testing.T) {
	r := newRig(t)
	r.plant("a.csv", small)
	moved := Fault{Status: 301, Code: "PermanentRedirect", Region: "eu-west-1", Times: 1}
	r.server.Inject(moved)
	r.wantContent("a.csv", small)
	if _, client := r.session.bucket(r.top.bucket); client.Options().Region != "eu-west-1" {
		t.Errorf("the region is %s", client.Options().Region)
	}

	r.server.Inject(moved)
	named := newStore(t, Settings{map[string]string{"aws_region": "us-east-2"}, r.server.Variables()})
	_, err := named.Stat(t.Context(), r.url("a.csv"))
	r.wantError(err, syscall.EINVAL, "in the region eu-west-1, and not in us-east-2")
}

func TestALargeFileIsMovedInParts(t *testing.T) {
	if !s3test.IsReal() {
		t.Skip("the fake cannot copy a part")
	}
	r := newRig(t)
	r.maxCopyBytes = minPartBytes
	r.must(r.write("a b+c", large, store.Precondition{}))
	r.server.Inject()
	r.must(r.Move(t.Context(), r.url("a b+c"), r.url("d")))
	if tally := r.server.Inject(); strings.Count(fmt.Sprint(tally.Requests), "partNumber") != 2 {
		t.Errorf("the requests were %v", tally.Requests)
	}
	r.wantContent("d", large)
	r.wantOnly("d")
}

func TestMovingBetweenStores(t *testing.T) {
	a, b := newRig(t), newRig(t)
	both := store.Router(func(key string) (store.Store, error) {
		if store.Within(key, a.url("")) {
			return a.Store, nil
		}
		return b.Store, nil
	})
	a.plant("x", large)
	a.must(both.Move(t.Context(), a.url("x"), b.url("y")))
	b.wantContent("y", large)
	a.wantOnly()
}

func TestKeysStayUnderTheRoot(t *testing.T) {
	r := newRig(t)
	r.root = r.url("lake")
	for key, isAllowed := range map[string]bool{"lake/a": true, "lake/../a": false, "lake2/a": false, "": false} {
		if _, err := r.Stat(t.Context(), r.url(key)); isAllowed == fault.HasErrno(err, syscall.EACCES) {
			t.Errorf("%q gave %v", key, err)
		}
	}
}
