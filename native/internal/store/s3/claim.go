package s3

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"basalticred/native/internal/store"
)

// No writer makes a longer claim, or takes a longer lease.
const (
	maxClaimBytes = 4096
	maxLease      = time.Hour
)

// A claim is the content of a lock's object.
type claim struct {
	Holder       string  `json:"holder"`
	LeaseSeconds float64 `json:"lease_seconds"`
	// Renewals gives each version another ETag.
	Renewals int `json:"renewals"`
}

// parseClaim takes any bytes. A claim that makes no sense gets the usual lease, and so runs out like any other.
func parseClaim(content []byte) claim {
	c := claim{LeaseSeconds: lease.Seconds()}
	_ = json.Unmarshal(content, &c)
	if math.Abs(c.LeaseSeconds) > maxLease.Seconds() {
		c.LeaseSeconds = lease.Seconds()
	}
	return c
}

func (c claim) lease() time.Duration { return time.Duration(c.LeaseSeconds * float64(time.Second)) }

// A foundClaim is one as it is in the store.
type foundClaim struct {
	claim
	version store.Version
	left    time.Duration // of its lease
}

func (l *lock) read(ctx context.Context) (found foundClaim, err error) {
	err = l.store.try(ctx, l.at, func(ctx context.Context, client *sdk.Client) (err error) {
		found, err = l.readOnce(ctx, client)
		return err
	})
	return found, err
}

func (l *lock) readOnce(ctx context.Context, client *sdk.Client) (foundClaim, error) {
	got, err := client.GetObject(ctx, &sdk.GetObjectInput{Bucket: &l.at.bucket, Key: &l.at.key})
	if err != nil {
		return foundClaim{}, err
	}
	defer got.Body.Close()
	content, err := io.ReadAll(io.LimitReader(got.Body, maxClaimBytes))

	found := foundClaim{claim: parseClaim(content), version: versionOf(0, got.ETag)}
	now, isKnown := middleware.GetServerTime(got.ResultMetadata)
	if !isKnown {
		now = time.Now()
	}
	// Both times are cut to whole seconds.
	age := now.Sub(aws.ToTime(got.LastModified)) - time.Second
	found.left = found.lease() - age
	return found, err
}
