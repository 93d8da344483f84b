package s3

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// serveCredentials stands in for STS, a container's agent and an instance's metadata, and names itself in each key.
func serveCredentials(w http.ResponseWriter, r *http.Request) {
	const inJSON = `{"Code": "Success", "AccessKeyId": "%s", "SecretAccessKey": "s",
		"Expiration": "2999-01-01T00:00:00Z"}`
	switch action := r.FormValue("Action"); {
	case action != "":
		_, signer, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		signer, _, _ = strings.Cut(signer, "/")
		fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>role by %[2]s</AccessKeyId>"+
			"<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z"+
			"</Expiration></Credentials></%[1]sResult></%[1]sResponse>", action, signer+r.FormValue("WebIdentityToken"))
	case r.URL.Path == "/container":
		fmt.Fprintf(w, inJSON, "container by "+r.Header.Get("Authorization"))
	case strings.HasSuffix(r.URL.Path, "/name"):
		fmt.Fprintf(w, inJSON, "instance")
	default:
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		fmt.Fprint(w, "name")
	}
}

const profiles = `
[profile plain]
aws_access_key_id = profile
aws_secret_access_key = s
[profile role]
role_arn = arn:aws:iam::123456789012:role/r
source_profile = plain
[profile process]
credential_process = printf '{"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "s"}' "$AWS_PROFILE"
[profile leaky]
credential_process = echo hunter2
`

func TestTheChainGoesByTheCallAlone(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(serveCredentials))
	defer server.Close()
	config, token := filepath.Join(t.TempDir(), "config"), filepath.Join(t.TempDir(), "token")
	for path, content := range map[string]string{config: profiles, token: "token"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// The process's own environment is as it was when Python loaded the library, and must not count.
	t.Setenv("AWS_ACCESS_KEY_ID", "stale")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "stale")
	t.Setenv("AWS_PROFILE", "stale")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")

	type pairs = map[string]string
	keyFor := func(given Settings) (string, error) {
		variables := pairs{
			"AWS_CONFIG_FILE": config, "AWS_ENDPOINT_URL": server.URL,
			"AWS_EC2_METADATA_DISABLED": "true", "AWS_EC2_METADATA_SERVICE_ENDPOINT": server.URL,
		}
		maps.Copy(variables, given.Variables)
		return keyOf(t, Settings{given.Options, variables})
	}

	keys := pairs{"AWS_ACCESS_KEY_ID": "variable", "AWS_SECRET_ACCESS_KEY": "s", "AWS_PROFILE": "role"}
	for want, given := range map[string]Settings{
		"option":          {pairs{"aws_access_key_id": "option", "aws_secret_access_key": "s"}, keys},
		"profile":         {pairs{"aws_profile": "plain"}, keys},
		"unsigned":        {pairs{"aws_skip_signature": "true"}, keys},
		"variable":        {nil, keys},
		"role by profile": {nil, pairs{"AWS_PROFILE": "role"}},
		"process":         {nil, pairs{"AWS_PROFILE": "process"}},
		"role by token":   {nil, pairs{"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": "arn:aws:iam::1:role/r"}},
		"container by token": {nil, pairs{
			"AWS_CONTAINER_CREDENTIALS_FULL_URI":     server.URL + "/container",
			"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token,
		}},
		"instance": {nil, pairs{"AWS_EC2_METADATA_DISABLED": ""}},
	} {
		if got, err := keyFor(given); got != want || err != nil {
			t.Errorf("got %q with the error %v, and not %q", got, err, want)
		}
	}

	for want, given := range map[string]Settings{
		"AWS_EC2_METADATA_DISABLED rules out": {},
		"something else than keys":            {pairs{"aws_profile": "leaky"}, nil},
		`no profile "absent"`:                 {pairs{"aws_profile": "absent"}, nil},
		"needs both":                          {pairs{"aws_access_key_id": "option"}, keys},
		"no user, password":                   {pairs{"aws_endpoint_url": "http://me:hunter2@127.0.0.1"}, nil},
	} {
		got, err := keyFor(given)
		if said := fmt.Sprint(err); !strings.Contains(said, want) || strings.Contains(said, "hunter2") {
			t.Errorf("got %q with the error %v, and not %q", got, err, want)
		}
	}
}

func keyOf(t *testing.T, settings Settings) (string, error) {
	n, err := sessionFor(t.Context(), settings)
	if err != nil {
		return "", err
	}
	if n.credentials == nil {
		return "unsigned", nil
	}
	found, err := n.credentials.Retrieve(t.Context())
	return found.AccessKeyID, err
}
