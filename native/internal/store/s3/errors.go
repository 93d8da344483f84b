package s3

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"basalticred/native/internal/fault"
)

// exhausted is the last of the failures that were tried again.
type exhausted struct {
	error
	attempts int
}

func (e exhausted) Unwrap() error { return e.error }

// noCredentials hides its cause from errors.As, as that is about another service than S3.
type noCredentials struct{ error }

// A garbled answer is one that S3 would not give.
type garbled string

func (g garbled) Error() string { return string(g) }

func responseOf(err error) *http.Response {
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.Response != nil {
		return failed.Response.Response
	}
	return nil
}

// statusOf is 0 if there was no answer.
func statusOf(err error) int {
	if response := responseOf(err); response != nil {
		return response.StatusCode
	}
	return 0
}

func codeOf(err error) string {
	if said, ok := errors.AsType[smithy.APIError](err); ok {
		return said.ErrorCode()
	}
	return ""
}

// isAbsent reports whether the store has no such key. The answer to HEAD is the same for no such bucket.
func isAbsent(err error) bool {
	return statusOf(err) == http.StatusNotFound && (codeOf(err) == "NoSuchKey" || codeOf(err) == "NotFound")
}

func isDenied(err error) bool { return codeOf(err) == "AccessDenied" || codeOf(err) == "Forbidden" }

var expectedRegion = regexp.MustCompile(`expecting '([\w-]+)'`)

// regionIn returns the region that a refusal says the bucket is in, or "".
func regionIn(err error) string {
	status := statusOf(err)
	if status != http.StatusMovedPermanently && status != http.StatusTemporaryRedirect &&
		status != http.StatusBadRequest {
		return ""
	}
	if found := expectedRegion.FindStringSubmatch(err.Error()); found != nil {
		return found[1]
	}
	return responseOf(err).Header.Get("X-Amz-Bucket-Region")
}

// These come with a status of 400 or 409, or even within an answer that began with 200.
var passingCodes = []string{
	"RequestTimeout", "IncompleteBody", "SlowDown", "Throttling", "ThrottlingException", "InternalError",
	"OperationAborted", "ConditionalRequestConflict",
}

// mayPass reports whether the same request may succeed later.
func mayPass(err error) bool {
	_, isOurs := errors.AsType[*fault.Error](err)
	_, isGarbled := errors.AsType[garbled](err)
	_, lacksKeys := err.(noCredentials)
	if isOurs || isGarbled || lacksKeys || errors.Is(err, errConfined) || isTLS(err) {
		return false
	}
	_, isBroken := errors.AsType[broken](err)
	switch status := statusOf(err); {
	case isBroken, err == errUnfinished, err == io.ErrUnexpectedEOF, err == io.EOF:
		return true
	case status == http.StatusNotImplemented:
		return false
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return true
	case status >= 300:
		return slices.Contains(passingCodes, codeOf(err))
	}
	// A success has failed within its body, or else the SDK has not even sent anything.
	return statusOf(err) != 0
}

func isTLS(err error) bool {
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNoTLS := errors.AsType[tls.RecordHeaderError](err)
	return isCertificate || isNoTLS
}

func isNobodyThere(err error) bool {
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	return errors.Is(err, syscall.ECONNREFUSED) || isLookup && lookup.IsNotFound
}

var keyCodes = []string{
	"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken", "TokenRefreshRequired",
	"InvalidSecurity", "Unauthorized",
}

const (
	keysRemedy = "Check aws_access_key_id, aws_secret_access_key and aws_session_token in storage_options, " +
		"or the AWS variables or profile that stand in for them"
	endpointRemedy = "Check aws_endpoint_url or AWS_ENDPOINT_URL, and the network"
)

// explain makes a fault of what try returns, which says what to do about it.
func (s *Store) explain(op string, at place, err error) error {
	switch _, isOurs := errors.AsType[*fault.Error](err); {
	case err == nil:
		return nil
	case isOurs, err == context.Canceled, err == context.DeadlineExceeded:
		return fault.From(err)
	case isAbsent(err):
		return missing(op, at)
	}

	errno, reason := s.diagnose(at, err)
	message := fmt.Sprintf("%s: cannot %s: %s", at, op, reason)
	// Only a refusal of this one key says something about the file.
	return &fault.Error{
		Kind: fault.Store, Errno: int(errno), Path: at.String(), Message: message, Systemic: !isDenied(err),
	}
}

func missing(op string, at place) error { return fault.Request(op, at.String(), syscall.ENOENT) }

func (s *Store) diagnose(at place, err error) (syscall.Errno, string) {
	store, cause := "the store at "+cmp.Or(s.endpoint, "AWS"), s.redact(causeOf(err))
	_, lacksKeys := err.(noCredentials)
	last, isExhausted := err.(exhausted)
	switch code, region := codeOf(err), regionIn(err); {
	case lacksKeys:
		return syscall.EACCES, "there are no credentials for S3 (" + cause + "). Give keys or aws_profile in " +
			"storage_options, set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or pass " +
			"aws_skip_signature for a public bucket"
	case code == "NoSuchBucket":
		return syscall.ENOENT, fmt.Sprintf("%s has no bucket %q. Check the name, or make it first", store, at.bucket)
	case slices.Contains(keyCodes, code):
		return syscall.EACCES, fmt.Sprintf("%s does not accept the keys (%s). %s", store, code, keysRemedy)
	case code == "RequestTimeTooSkewed":
		return syscall.EACCES, "this machine's clock is too far from the store's. Set it"
	case isDenied(err):
		return syscall.EACCES, "access is denied. Check what the keys and the bucket's policy allow"
	case region != "" && region != cmp.Or(s.region, firstRegion):
		return syscall.EINVAL, fmt.Sprintf("the bucket is in the region %s, and not in %s. Set aws_region or "+
			"AWS_REGION to %s", region, cmp.Or(s.region, firstRegion), region)
	case code == "PermanentRedirect" || code == "IllegalLocationConstraintException":
		return syscall.EINVAL, "the bucket is in another region. Set aws_region or AWS_REGION to its own"
	case isTLS(err):
		return syscall.EPROTO, fmt.Sprintf("no secure connection to %s can be made (%s). Check the endpoint's "+
			"scheme, or name its authority in AWS_CA_BUNDLE", store, cause)
	case isExhausted && statusOf(err) == 0 && !s.reached.Load():
		return errnoOf(err), fmt.Sprintf("%s cannot be reached (%s). %s", store, cause, endpointRemedy)
	case isExhausted:
		return errnoOf(err), fmt.Sprintf("%s has failed %d times in a row (%s). Try again later, or raise %s",
			store, last.attempts, cause, timeoutVariable)
	}
	return syscall.EIO, fmt.Sprintf("the request to %s has failed (%s)", store, cause)
}

func errnoOf(err error) syscall.Errno {
	if errors.Is(err, errSilent) {
		return syscall.ETIMEDOUT
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return syscall.ECONNREFUSED
	}
	return syscall.EIO
}

// causeOf leaves out the SDK's many wrappers.
func causeOf(err error) string {
	if lacking, ok := err.(noCredentials); ok {
		err = lacking.error
	}
	if said, ok := errors.AsType[smithy.APIError](err); ok {
		return strings.TrimSuffix(fmt.Sprintf("%d %s: %s", statusOf(err), said.ErrorCode(), said.ErrorMessage()), ": ")
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return "its answer was cut short"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}
