// Package s3test is an S3 server for tests, on 127.0.0.1, behind a proxy that counts, delays and breaks requests.
package s3test

import (
	"crypto/rand"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// The dummy keys, which tests/cloud.py has too.
const Key, Secret = "test-key", "test-secret"

// UpstreamVariable may name a real server on 127.0.0.1, which then stands behind the proxy in place of the fake.
const UpstreamVariable = "BASALTIC_RED_TEST_S3"

// IsReal reports whether it does.
func IsReal() bool { return os.Getenv(UpstreamVariable) != "" }

// A Server is the proxy, and what stands behind it.
type Server struct {
	*httptest.Server
	*Proxy
}

// Listen starts a server on a free port.
func Listen() *Server {
	proxy := &Proxy{upstream: upstream()}
	server := httptest.NewUnstartedServer(proxy)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Clients that go away are part of the plan.
	server.Start()
	return &Server{server, proxy}
}

func upstream() http.Handler {
	if !IsReal() {
		return checkingKeys(gofakes3.New(s3mem.New(), gofakes3.WithoutVersioning()).Server())
	}
	real, err := url.Parse(os.Getenv(UpstreamVariable))
	if err != nil || real.Hostname() != "127.0.0.1" {
		panic(UpstreamVariable + " must be like http://127.0.0.1:port")
	}
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(real)
			r.Out.Host = r.In.Host // It is signed.
		},
		Transport:    &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
}

// checkingKeys refuses another key, where the fake would take any. It does not check the signature.
func checkingKeys(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if by := r.Header.Get("Authorization"); by != "" && !strings.Contains(by, "Credential="+Key+"/") {
			refuse(w, http.StatusForbidden, "InvalidAccessKeyId", "")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Start starts a server that ends with the test, and returns it with the URL of a directory that does not exist yet.
func Start(t testing.TB) (*Server, string) {
	s := Listen()
	t.Cleanup(s.Close)
	name := strings.ToLower(rand.Text()[:12])
	bucket := "b-" + name
	if IsReal() { // SeaweedFS takes seconds over a new bucket's first file.
		bucket = "shared"
	}
	_, err := s.SDK().CreateBucket(t.Context(), &sdk.CreateBucketInput{Bucket: &bucket})
	if err != nil && !strings.Contains(err.Error(), "BucketAlready") {
		t.Fatal(err)
	}
	return s, "s3://" + bucket + "/" + name
}

// SDK returns a client that stands for another program.
func (s *Server) SDK() *sdk.Client {
	return sdk.New(sdk.Options{
		Region: "us-east-1", BaseEndpoint: &s.URL, UsePathStyle: true, HTTPClient: s.Client(),
		Credentials: credentials.NewStaticCredentialsProvider(Key, Secret, ""),
	})
}

// Variables returns all of the environment that a store needs for the server. It names no file of AWS's.
func (s *Server) Variables() map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": s.URL, "AWS_ACCESS_KEY_ID": Key, "AWS_SECRET_ACCESS_KEY": Secret,
		"AWS_EC2_METADATA_DISABLED": "true",
	}
}
