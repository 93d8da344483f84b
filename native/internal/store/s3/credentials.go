package s3

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/logincreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/signin"
	"github.com/aws/aws-sdk-go-v2/service/sso"
	"github.com/aws/aws-sdk-go-v2/service/ssooidc"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"basalticred/native/internal/fault"
)

// A chain picks among the SDK's providers of credentials in AWS's usual order. The SDK's own chain can only
// be fed through the process's environment, which concurrent calls would have to share.
type chain struct {
	*setup
	http *httpClient
}

// provider returns nil if requests are not to be signed.
func (c chain) provider(ctx context.Context) (aws.CredentialsProvider, error) {
	options := c.Options
	id, secret := options["aws_access_key_id"], options["aws_secret_access_key"]

	var found aws.CredentialsProvider
	switch {
	case options["aws_skip_signature"] == "true" || id == "" && c.isSet("AWS_SKIP_SIGNATURE"):
		return nil, nil
	case id != "" && secret != "":
		found = credentials.NewStaticCredentialsProvider(id, secret, options["aws_session_token"])
	case id != "" || secret != "" || options["aws_session_token"] != "":
		return nil, fault.New(fault.Value, "storage_options needs both aws_access_key_id and aws_secret_access_key")
	case options["aws_profile"] != "":
		found = c.ofProfile(ctx, &c.profile)
	case c.Variables["AWS_ACCESS_KEY_ID"] != "":
		found = c.ofVariables()
	case c.Variables["AWS_WEB_IDENTITY_TOKEN_FILE"] != "":
		found = c.ofWebIdentity(ctx, c.Variables["AWS_WEB_IDENTITY_TOKEN_FILE"], c.Variables["AWS_ROLE_ARN"],
			c.Variables["AWS_ROLE_SESSION_NAME"])
	default:
		found = c.ofProfile(ctx, &c.profile)
	}
	// They are renewed early, or a request might still be on its way when they end.
	return aws.NewCredentialsCache(found, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }), nil
}

func failing(reason string) aws.CredentialsProvider {
	return aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{}, errors.New(reason)
	})
}

func (c chain) ofVariables() aws.CredentialsProvider {
	v := c.Variables
	if v["AWS_ACCESS_KEY_ID"] == "" || v["AWS_SECRET_ACCESS_KEY"] == "" {
		return failing("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
	}
	return credentials.NewStaticCredentialsProvider(v["AWS_ACCESS_KEY_ID"], v["AWS_SECRET_ACCESS_KEY"],
		v["AWS_SESSION_TOKEN"])
}

func (c chain) ofProfile(ctx context.Context, p *config.SharedConfig) (found aws.CredentialsProvider) {
	switch {
	case p.Source != nil:
		found = c.ofProfile(ctx, p.Source)
	case p.Credentials.HasKeys():
		found = credentials.StaticCredentialsProvider{Value: p.Credentials}
	case p.CredentialSource == "Environment":
		found = c.ofVariables()
	case p.WebIdentityTokenFile != "":
		return c.ofWebIdentity(ctx, p.WebIdentityTokenFile, p.RoleARN, p.RoleSessionName)
	case p.SSOAccountID != "":
		found = c.ofSingleSignOn(ctx, p)
	case p.LoginSession != "":
		found = c.ofLogin(ctx, p.LoginSession)
	case p.CredentialProcess != "":
		found = c.ofProcess(p.CredentialProcess)
	case c.containerURL() != "" && p.CredentialSource != "Ec2InstanceMetadata":
		found = c.ofContainer()
	default:
		found = c.ofInstance()
	}

	if p.RoleARN == "" {
		return found
	}
	if p.MFASerial != "" {
		return failing("the profile's role asks for an MFA code, which cannot be entered here")
	}
	return stscreds.NewAssumeRoleProvider(c.sts(ctx, found), p.RoleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration = p.RoleSessionName, aws.ToDuration(p.RoleDurationSeconds)
		o.ExternalID = optional(p.ExternalID)
	})
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (c chain) sts(ctx context.Context, signing aws.CredentialsProvider) *sts.Client {
	return sts.New(sts.Options{
		Region: cmp.Or(c.region, firstRegion), BaseEndpoint: optional(c.endpointOf(ctx, "STS")),
		Credentials: signing, HTTPClient: c.http,
	})
}

func (c chain) ofWebIdentity(ctx context.Context, tokenFile, role, session string) aws.CredentialsProvider {
	if role == "" {
		return failing("there is a web identity token, but no AWS_ROLE_ARN or role_arn")
	}
	return stscreds.NewWebIdentityRoleProvider(c.sts(ctx, nil), role, stscreds.IdentityTokenFile(tokenFile),
		func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = session })
}

func (c chain) ofSingleSignOn(ctx context.Context, p *config.SharedConfig) aws.CredentialsProvider {
	region, start := p.SSORegion, p.SSOStartURL
	tokens := func(*ssocreds.Options) {}
	if session := p.SSOSession; session != nil {
		cached, err := ssocreds.StandardCachedTokenFilepath(session.Name)
		if err != nil {
			return failing(err.Error())
		}
		region, start = session.SSORegion, session.SSOStartURL
		client := ssooidc.New(ssooidc.Options{
			Region: region, BaseEndpoint: optional(c.endpointOf(ctx, "SSO OIDC")), HTTPClient: c.http,
		})
		tokens = func(o *ssocreds.Options) { o.SSOTokenProvider = ssocreds.NewSSOTokenProvider(client, cached) }
	}
	client := sso.New(sso.Options{Region: region, BaseEndpoint: optional(c.endpointOf(ctx, "SSO")), HTTPClient: c.http})
	return ssocreds.New(client, p.SSOAccountID, p.SSORoleName, start, tokens)
}

func (c chain) ofLogin(ctx context.Context, session string) aws.CredentialsProvider {
	cached, err := logincreds.StandardCachedTokenFilepath(session, c.Variables["AWS_LOGIN_CACHE_DIRECTORY"])
	if err != nil {
		return failing(err.Error())
	}
	return logincreds.New(signin.New(signin.Options{
		Region: cmp.Or(c.region, firstRegion), BaseEndpoint: optional(c.endpointOf(ctx, "SIGNIN")), HTTPClient: c.http,
	}), cached)
}

func (c chain) ofProcess(command string) aws.CredentialsProvider {
	build := func(ctx context.Context) (*exec.Cmd, error) {
		cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
		cmd.Stderr = os.Stderr
		cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "AWS_") })
		for name, value := range c.Variables {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		return cmd, nil
	}
	process := processcreds.NewProviderCommand(processcreds.NewCommandBuilderFunc(build))
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		found, err := process.Retrieve(ctx)
		if err != nil { // The SDK's error quotes the output, which may be keys.
			err = errors.New("the profile's credential_process has failed, or has printed something else than keys")
		}
		return found, err
	})
}

// The addresses at which ECS and EKS hand out a container's credentials.
var containerHosts = []string{"169.254.170.2", "169.254.170.23", "fd00:ec2::23"}

func (c chain) containerURL() string {
	if path := c.Variables["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"]; path != "" {
		return "http://" + containerHosts[0] + path
	}
	return c.Variables["AWS_CONTAINER_CREDENTIALS_FULL_URI"]
}

func (c chain) ofContainer() aws.CredentialsProvider {
	parsed, err := url.Parse(c.containerURL())
	if err != nil {
		return failing("AWS_CONTAINER_CREDENTIALS_FULL_URI is no URL")
	}
	host := parsed.Hostname()
	address, _ := netip.ParseAddr(host)
	isNear := address.IsLoopback() || host == "localhost" || slices.Contains(containerHosts, host)
	if parsed.Scheme != "https" && !isNear {
		return failing("AWS_CONTAINER_CREDENTIALS_FULL_URI must use https for another host")
	}

	return endpointcreds.New(c.containerURL(), func(o *endpointcreds.Options) {
		o.HTTPClient, o.AuthorizationToken = c.http, c.Variables["AWS_CONTAINER_AUTHORIZATION_TOKEN"]
		if path := c.Variables["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"]; path != "" {
			o.AuthorizationTokenProvider = endpointcreds.TokenProviderFunc(func() (string, error) {
				token, err := os.ReadFile(path)
				return strings.TrimSpace(string(token)), err
			})
		}
	})
}

func (c chain) ofInstance() aws.CredentialsProvider {
	if c.isSet("AWS_EC2_METADATA_DISABLED") {
		return failing("none are set, and AWS_EC2_METADATA_DISABLED rules out an instance's role")
	}
	endpoint := "http://169.254.169.254"
	if strings.EqualFold(c.Variables["AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"], "IPv6") ||
		c.profile.EC2IMDSEndpointMode == imds.EndpointModeStateIPv6 {
		endpoint = "http://[fd00:ec2::254]"
	}
	endpoint = cmp.Or(c.Variables["AWS_EC2_METADATA_SERVICE_ENDPOINT"], c.profile.EC2IMDSEndpoint, endpoint)
	client := imds.New(imds.Options{
		Endpoint:          endpoint,
		ClientEnableState: imds.ClientEnabled,
		// Within a container the request for a token may go unanswered, and must leave time for one without.
		HTTPClient: c.http.within(time.Second),
	})
	return ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = client })
}
