package s3

import (
	"cmp"
	"context"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"basalticred/native/internal/fault"
)

// Settings are all that a store knows of its surroundings. The SDK would read the process's environment as it
// was when the library was loaded, so it is never left to find anything by itself.
type Settings struct {
	// Options are the call's storage_options, under their aws_ names.
	Options map[string]string `json:"options"`
	// Variables are those of the caller's environment that concern S3.
	Variables map[string]string `json:"variables"`
}

// A setup is what the settings and AWS's files come to.
type setup struct {
	Settings
	profile config.SharedConfig
	// region is empty if nobody has named one, and each bucket's is then found out.
	region string
	// endpoint is empty for AWS itself.
	endpoint string
	// patience is how long a request is kept up, in all, while the store fails or is silent.
	patience time.Duration
}

const (
	timeoutVariable = "BASALTIC_RED_S3_TIMEOUT"
	defaultPatience = 30 * time.Second
)

func (s Settings) isSet(variable string) bool {
	return strings.EqualFold(s.Variables[variable], "true") || s.Variables[variable] == "1"
}

// resolve takes each setting from the options, or else from the variables, or else from the profile.
func (s Settings) resolve(ctx context.Context) (u *setup, err error) {
	u = &setup{Settings: s, patience: defaultPatience}
	if u.profile, err = s.loadProfile(ctx); err != nil {
		return nil, err
	}
	u.region = cmp.Or(s.Options["aws_region"], s.Variables["AWS_REGION"], s.Variables["AWS_DEFAULT_REGION"],
		u.profile.Region)

	u.endpoint = cmp.Or(s.Options["aws_endpoint_url"], u.endpointOf(ctx, "S3"))
	if err := u.checkEndpoint(); err != nil {
		return nil, err
	}

	if given := s.Variables[timeoutVariable]; given != "" {
		seconds, err := strconv.ParseFloat(given, 64)
		if err != nil || !(seconds > 0 && seconds < 1e6) {
			return nil, fault.New(fault.Value,
				"%s must be a positive number of seconds, not %q", timeoutVariable, given)
		}
		u.patience = time.Duration(seconds * float64(time.Second))
	}
	return u, nil
}

func (s Settings) loadProfile(ctx context.Context) (config.SharedConfig, error) {
	files := func(variable, name string) []string {
		if path := s.Variables[variable]; path != "" {
			return []string{path}
		}
		if home := s.Variables["HOME"]; home != "" {
			return []string{filepath.Join(home, ".aws", name)}
		}
		return []string{} // With nil, the SDK would look by itself.
	}
	named := cmp.Or(s.Options["aws_profile"], s.Variables["AWS_PROFILE"], s.Variables["AWS_DEFAULT_PROFILE"])
	profile, err := config.LoadSharedConfigProfile(ctx, cmp.Or(named, "default"),
		func(o *config.LoadSharedConfigOptions) {
			o.ConfigFiles = files("AWS_CONFIG_FILE", "config")
			o.CredentialsFiles = files("AWS_SHARED_CREDENTIALS_FILE", "credentials")
		})

	_, isAbsent := err.(config.SharedConfigProfileNotExistError)
	switch {
	case err == nil, isAbsent && named == "":
		return profile, nil
	case isAbsent:
		return profile, fault.New(fault.Value,
			"AWS's config and credentials files have no profile %q. Correct aws_profile or AWS_PROFILE", named)
	}
	return profile, fault.New(fault.Value, "AWS's config or credentials file cannot be used: %v", err)
}

// endpointOf returns the endpoint that the variables or the profile give one of AWS's services, or "".
func (u *setup) endpointOf(ctx context.Context, service string) string {
	if u.isSet("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS") || aws.ToBool(u.profile.IgnoreConfiguredEndpoints) {
		return ""
	}
	inProfile, _, _ := u.profile.GetServiceBaseEndpoint(ctx, service) // It cannot fail.
	own := "AWS_ENDPOINT_URL_" + strings.ReplaceAll(service, " ", "_")
	return cmp.Or(u.Variables[own], u.Variables["AWS_ENDPOINT_URL"], inProfile, u.profile.BaseEndpoint)
}

// checkEndpoint never shows one that it refuses, as that may hold a password.
func (u *setup) checkEndpoint() error {
	switch parsed, err := url.Parse(u.endpoint); {
	case u.endpoint == "":
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" ||
		parsed.User != nil || parsed.RawQuery != "":
		return fault.New(fault.Value, "aws_endpoint_url or AWS_ENDPOINT_URL must be like https://host or "+
			"http://host:port, with no user, password or query")
	case parsed.Scheme == "http" && u.Options["aws_allow_http"] == "false":
		return fault.New(fault.Value, "the endpoint %s is not encrypted, and aws_allow_http is false", u.endpoint)
	}
	return nil
}

// redact takes the secrets that we know of out of what a store or a library has said.
func (u *setup) redact(text string) string {
	keys := u.profile.Credentials
	secrets := []string{keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken,
		u.Variables["AWS_CONTAINER_AUTHORIZATION_TOKEN"]}
	for _, name := range []string{"aws_access_key_id", "aws_secret_access_key", "aws_session_token"} {
		secrets = append(secrets, u.Options[name], u.Variables[strings.ToUpper(name)])
	}
	for _, secret := range secrets {
		if len(secret) > 3 { // Anything shorter would be found in ordinary words.
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}
