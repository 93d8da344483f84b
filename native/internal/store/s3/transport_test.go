package s3

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"

	"basalticred/native/internal/store/s3/s3test"
)

// withoutNetwork returns a store whose dialer, which is also what would resolve a name, only takes notes.
func withoutNetwork(t *testing.T, variables map[string]string) (s *Store, dialed *[]string) {
	variables["BASALTIC_RED_S3_TIMEOUT"], variables["AWS_TEST"] = "0.1", t.Name()
	s, dialed = newStore(t, Settings{Variables: variables}), new([]string)
	s.http.transport.DialContext = func(_ context.Context, _, address string) (net.Conn, error) {
		*dialed = append(*dialed, address)
		return nil, errors.New("there is no network")
	}
	return s, dialed
}

func TestNoOtherAddressThanLoopbackIsDialed(t *testing.T) {
	for endpoint, isAllowed := range map[string]bool{
		"": false, "http://store.invalid": false, "http://192.0.2.1": false, "http://localhost:1": false,
		"http://127.0.0.1.invalid": false, "http://127.0.0.1:1": true,
	} {
		s, dialed := withoutNetwork(t, map[string]string{
			"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": s3test.Key, "AWS_SECRET_ACCESS_KEY": s3test.Secret,
			"AWS_EC2_METADATA_DISABLED": "true",
			"HTTP_PROXY":                "http://127.0.0.1:2", "HTTPS_PROXY": "http://127.0.0.1:2",
		})
		_, err := s.Stat(t.Context(), "s3://bucket/a.csv")
		if isAllowed != (len(*dialed) > 0) || isAllowed == strings.Contains(err.Error(), loopbackVariable) {
			t.Errorf("the endpoint %q has dialed %v, and failed with %v", endpoint, *dialed, err)
		}
	}
}

func TestRequestsForCredentialsAreConfinedToo(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_SERVICE_ENDPOINT":  "http://metadata.invalid",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI": "https://container.invalid",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, dialed := withoutNetwork(t, map[string]string{name: value, "AWS_ENDPOINT_URL": "http://127.0.0.1:1"})
			_, err := s.Stat(t.Context(), "s3://bucket/a.csv")
			if len(*dialed) > 0 || !strings.Contains(err.Error(), loopbackVariable) {
				t.Errorf("it has dialed %v, and failed with %v", *dialed, err)
			}
		})
	}
}

func TestProxiesAreThoseOfTheCall(t *testing.T) {
	choose := proxyOf(map[string]string{"https_proxy": "http://proxy.invalid", "NO_PROXY": "near.invalid"})
	for target, isProxied := range map[string]bool{"https://far.invalid": true, "https://near.invalid": false} {
		request, _ := http.NewRequest("GET", target, nil)
		if proxy, err := choose(request); err != nil || isProxied != (proxy != nil) {
			t.Errorf("%s goes through %v, with the error %v", target, proxy, err)
		}
	}
}
