package s3

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"testing"
	"time"

	"golang.org/x/net/http/httpproxy"

	"basalticred/native/internal/fault"
)

// loopbackVariable confines every request to 127.0.0.1. It is for test suites, and always holds in Go's own tests.
const loopbackVariable = "BASALTIC_RED_S3_LOOPBACK_ONLY"

var (
	errConfined = errors.New(loopbackVariable + " allows no other address than 127.0.0.1")
	errSilent   = errors.New("it does not answer")
)

// An httpClient makes all requests, those for credentials too. It follows no redirect, and gives up on
// a request when no byte has moved for a while, however long the whole takes.
type httpClient struct {
	transport *http.Transport
	confined  bool
	silence   time.Duration
}

func newHTTPClient(u *setup) (*httpClient, error) {
	c := &httpClient{confined: u.isSet(loopbackVariable) || testing.Testing(), silence: u.patience / 3}
	c.transport = &http.Transport{
		DialContext:         (&net.Dialer{Timeout: c.silence}).DialContext,
		TLSHandshakeTimeout: c.silence,
		MaxIdleConnsPerHost: 2 * maxRequests,
		IdleConnTimeout:     15 * time.Second, // S3 hangs up after 20.
		DisableCompression:  true,
	}
	if !c.confined { // A proxy could lead anywhere.
		c.transport.Proxy = proxyOf(u.Variables)
	}

	if bundle := cmp.Or(u.Variables["AWS_CA_BUNDLE"], u.profile.CustomCABundle); bundle != "" {
		roots := x509.NewCertPool()
		if pem, err := os.ReadFile(bundle); err != nil || !roots.AppendCertsFromPEM(pem) {
			return nil, fault.New(fault.Value, "AWS_CA_BUNDLE or ca_bundle names %s, which has no certificates", bundle)
		}
		c.transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return c, nil
}

func proxyOf(v map[string]string) func(*http.Request) (*url.URL, error) {
	choose := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(v["HTTP_PROXY"], v["http_proxy"]),
		HTTPSProxy: cmp.Or(v["HTTPS_PROXY"], v["https_proxy"]),
		NoProxy:    cmp.Or(v["NO_PROXY"], v["no_proxy"]),
	}).ProxyFunc()
	return func(r *http.Request) (*url.URL, error) {
		if address, _ := netip.ParseAddr(r.URL.Hostname()); address.IsLinkLocalUnicast() {
			return nil, nil // A proxy would answer with its own machine's role.
		}
		return choose(r.URL)
	}
}

// within returns the same client with another limit on silence.
func (c *httpClient) within(silence time.Duration) *httpClient {
	return &httpClient{c.transport, c.confined, silence}
}

// Do implements the SDK's HTTPClient.
func (c *httpClient) Do(r *http.Request) (*http.Response, error) {
	if c.confined && r.URL.Hostname() != "127.0.0.1" {
		return nil, errConfined
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	w := &watchdog{ctx, cancel, time.AfterFunc(c.silence, func() { cancel(errSilent) }), c.silence}

	r = r.WithContext(ctx)
	if r.Body != nil && r.Body != http.NoBody {
		r.Body = watchedBody{r.Body, w, false}
	}
	response, err := c.transport.RoundTrip(r)
	if err != nil {
		defer w.stop()
		return nil, w.explain(err)
	}
	w.feed()
	response.Body = watchedBody{response.Body, w, true}
	return response, nil
}

// A watchdog cancels one request, unless it is fed in time.
type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	silence time.Duration
}

func (w *watchdog) feed() { w.timer.Reset(w.silence) }

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

func (w *watchdog) explain(err error) error {
	if context.Cause(w.ctx) == errSilent {
		err = errSilent
	}
	return broken{err}
}

// broken is a failure of the connection.
type broken struct{ error }

func (b broken) Unwrap() error { return b.error }

type watchedBody struct {
	body       io.ReadCloser
	watchdog   *watchdog
	isResponse bool
}

func (b watchedBody) Read(dst []byte) (int, error) {
	n, err := b.body.Read(dst)
	b.watchdog.feed()
	if err != nil && err != io.EOF {
		err = b.watchdog.explain(err)
	}
	return n, err
}

func (b watchedBody) Close() error {
	if b.isResponse {
		defer b.watchdog.stop()
	}
	return b.body.Close()
}
