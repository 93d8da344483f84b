package s3

import (
	"context"
	"math/rand/v2"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
)

// An attempt is one go at a request. It returns the SDK's error as it is.
type attempt func(ctx context.Context, client *sdk.Client) error

const (
	maxAttempts = 10
	// An endpoint that has never been reached is more likely mistyped than restarting.
	maxAttemptsUnreached = 3
)

// try makes a request, and again after a failure that may pass. It returns the last attempt's error for explain.
func (s *Store) try(ctx context.Context, at place, do attempt) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.abandoned, cancel)()

	var firstFailure time.Time
	for attempts := 1; ; attempts++ {
		err := s.once(ctx, at, do)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !mayPass(err):
			return err
		case attempts == 1:
			firstFailure = time.Now()
		}

		// The first failure may have been a third of the patience in coming.
		isLate := time.Since(firstFailure) >= s.patience*2/3
		isUnreached := isNobodyThere(err) && !s.reached.Load()
		if isLate || attempts == maxAttempts || isUnreached && attempts >= maxAttemptsUnreached {
			return exhausted{err, attempts}
		}
		pause := s.pause * time.Duration(min(1<<(attempts-1), 100))
		select {
		case <-time.After(pause/2 + rand.N(pause/2+1)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// once makes an attempt, and another in the bucket's own region if none was named and the store tells of it.
func (s *Store) once(ctx context.Context, at place, do attempt) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.credentials != nil {
		if _, err := s.credentials.Retrieve(ctx); err != nil {
			return noCredentials{err}
		}
	}

	b, client := s.bucket(at.bucket)
	err := do(ctx, client)
	if region := regionIn(err); region != "" && s.region == "" && region != client.Options().Region {
		s.relocate(b, region)
		_, client = s.bucket(at.bucket)
		err = do(ctx, client)
	}
	if err == nil || statusOf(err) != 0 {
		s.reached.Store(true)
	}
	return err
}

// change is try for a request that gives or takes a key. No attempt starts after a lock of the call's has run out.
func (s *Store) change(ctx context.Context, at place, do attempt) error {
	return s.try(ctx, at, func(ctx context.Context, client *sdk.Client) error {
		if err := s.checkLocks(ctx); err != nil {
			return err
		}
		return do(ctx, client)
	})
}

// tidy cleans up, even after a cancellation. That is a courtesy, which the next writer makes up for. So it
// gets little time, and none once that has run out before: an error must not wait for a store that is down.
func (s *Store) tidy(do func(context.Context) error) error {
	if s.isDown.Load() {
		return context.DeadlineExceeded
	}
	ctx, cancel := context.WithTimeout(context.Background(), max(s.patience/6, grace))
	defer cancel()
	err := do(ctx)
	if err != nil && ctx.Err() != nil {
		s.isDown.Store(true)
	}
	return err
}

// slowly is an option for a request on which the store may work for minutes before it answers.
func (s *Store) slowly(o *sdk.Options) { o.HTTPClient = s.http.within(10 * s.patience) }
