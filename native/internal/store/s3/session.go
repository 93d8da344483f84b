package s3

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
)

// firstRegion is asked where a bucket is, if nobody has said.
const firstRegion = "us-east-1"

// A session is what calls with the same setup share: connections, credentials, and what is known of buckets.
type session struct {
	*setup
	http        *httpClient
	credentials aws.CredentialsProvider // nil if requests are not signed

	mu      sync.Mutex
	buckets map[string]*bucket
}

// A bucket is what has been found out about one.
type bucket struct {
	client *sdk.Client // guarded by the session's mu
	// onPut and onComplete have been passed once it has honoured conditions on such requests.
	onPut, onComplete trial
}

// sessions are kept by a digest of their setup. Keys that keep changing must not pile up.
var sessions = struct {
	sync.Mutex
	byDigest map[[sha256.Size]byte]*session
}{byDigest: map[[sha256.Size]byte]*session{}}

const maxSessions = 16

func sessionFor(ctx context.Context, settings Settings) (*session, error) {
	u, err := settings.resolve(ctx)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal([]any{u.Settings, u.profile})
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(encoded)

	sessions.Lock()
	defer sessions.Unlock()
	if known := sessions.byDigest[digest]; known != nil {
		return known, nil
	}
	n := &session{setup: u, buckets: map[string]*bucket{}}
	if n.http, err = newHTTPClient(u); err != nil {
		return nil, err
	}
	if n.credentials, err = (chain{u, n.http}).provider(ctx); err != nil {
		return nil, err
	}
	if len(sessions.byDigest) == maxSessions {
		clear(sessions.byDigest)
	}
	sessions.byDigest[digest] = n
	return n, nil
}

// bucket returns what is known of a bucket, and its client as of now.
func (n *session) bucket(name string) (*bucket, *sdk.Client) {
	n.mu.Lock()
	defer n.mu.Unlock()
	b := n.buckets[name]
	if b == nil {
		b = &bucket{client: n.newClient(cmp.Or(n.region, firstRegion))}
		n.buckets[name] = b
	}
	return b, b.client
}

// relocate has a bucket's further requests go to another region.
func (n *session) relocate(b *bucket, region string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	b.client = n.newClient(region)
}

func (n *session) newClient(region string) *sdk.Client {
	return sdk.New(sdk.Options{
		Region:       region,
		BaseEndpoint: optional(n.endpoint),
		UsePathStyle: n.endpoint != "" && n.Options["aws_virtual_hosted_style_request"] != "true",
		Credentials:  n.credentials,
		HTTPClient:   n.http,
		// The SDK would not try a body again that is cut short, nor tell a lost race from our own first attempt.
		Retryer: aws.NopRetryer{},
		// Many compatible stores refuse the newer checksums. TLS or the signature covers each body.
		RequestChecksumCalculation:   aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation:   aws.ResponseChecksumValidationWhenRequired,
		ContinueHeaderThresholdBytes: -1,
	})
}
