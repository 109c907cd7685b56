package adapters

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/wiretap"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	userAgent      = "payonce (+https://github.com/payonce/payonce)"
	maxAnswerBytes = 2 << 20

	// maxRetryAfter keeps one absurd header from pausing an account for good.
	maxRetryAfter = time.Hour
)

// ClientConfig configures a [Client].
type ClientConfig struct {
	// BaseURL is the scheme and host to call: the provider's, or a replacement
	// for them. Paths belong to each [Call].
	BaseURL string `validate:"origin"`

	// HTTPClient makes the calls; the default is [http.DefaultClient]. Its
	// redirect policy is not used.
	HTTPClient *http.Client `validate:"-"`

	// Timeout bounds a call, the reading of its answer included. The default is
	// 10 seconds.
	Timeout time.Duration `validate:"gte=0"`

	// Secrets are hidden in every error, as is a call's Authorization header.
	Secrets []string
}

// Client calls a provider's API. A call is bounded in time and to an answer of
// 2 MiB, and follows no redirect, which could carry credentials elsewhere. It is
// safe for concurrent use.
type Client struct {
	origin  string
	http    http.Client
	timeout time.Duration
	secrets []string

	// renewals counts the new tokens that were refused like the old.
	renewals backoff
}

// NewClient returns a client, or an error that names the bad field.
func NewClient(config ClientConfig) (*Client, error) {
	if err := ValidateConfig(config); err != nil {
		return nil, err
	}
	c := &Client{
		origin:  strings.TrimSuffix(config.BaseURL, "/"),
		http:    *cmp.Or(config.HTTPClient, http.DefaultClient),
		timeout: cmp.Or(config.Timeout, 10*time.Second),
		secrets: slices.Clone(config.Secrets),
	}
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// Call is one request to a provider.
type Call struct {
	// Method is GET by default.
	Method string

	// Path starts with a slash. Outside text goes in ID, never here.
	Path string

	// ID is escaped and put in place of "{id}" in Path.
	ID string

	Query url.Values

	// Header adds to, or replaces, a User-Agent and "Accept: application/json".
	Header http.Header

	Body []byte

	// Secrets are hidden in this call's errors, besides the client's.
	Secrets []string
}

// Answer is what a provider answered.
type Answer struct {
	StatusCode int
	Header     http.Header
	Body       []byte
}

// Unexpected returns the [paytype.ErrUnavailable] for an answer that the adapter
// does not recognise. It does not quote the body, which may hold anything.
func (a *Answer) Unexpected() error {
	return fmt.Errorf("%w: unrecognised answer (HTTP %d, %d bytes of %.60q)", paytype.ErrUnavailable, a.StatusCode, len(a.Body), a.Header.Get("Content-Type"))
}

// RateLimited returns the [*paytype.RateLimitError] for an answer that asks for
// fewer calls, with the pause in its Retry-After header, up to an hour.
func (a *Answer) RateLimited() error {
	return &paytype.RateLimitError{RetryAfter: a.retryAfter()}
}

func (a *Answer) retryAfter() time.Duration {
	value := a.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The provider's own clock, where it gives it, cancels out any skew.
	now, err := http.ParseTime(a.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}

// Do makes the call and returns what read makes of the answer, with secrets
// hidden in the error's text. read sees error statuses too, since some providers
// say what happened only in the body.
//
// read is not called for a 429, or a 503 with Retry-After, which are a
// [*paytype.RateLimitError]; nor for a redirect, an oversized answer or none at all,
// which are [paytype.ErrUnavailable].
func (c *Client) Do(ctx context.Context, call Call, read func(*Answer) error) error {
	answer, err := c.exchange(ctx, call)
	if err == nil {
		err = read(answer)
	}
	if err == nil {
		return nil
	}
	authorization := call.Header.Get("Authorization")
	credential := authorization[strings.IndexByte(authorization, ' ')+1:]
	return scrub(err, slices.Concat(c.secrets, call.Secrets, []string{credential}))
}

// DoWithToken is [Client.Do] with a bearer token. If read returns
// [ErrTokenRefused], it gets another token and calls once more. While new
// tokens keep being refused too, it asks for them less and less often.
func (c *Client) DoWithToken(ctx context.Context, tokens TokenSource, call Call, read func(*Answer) error) error {
	var request TokenRequest
	for {
		token, err := tokens.Token(ctx, request)
		if err != nil || token == "" {
			return scrub(loginError(err), slices.Concat(c.secrets, call.Secrets, []string{request.Refused}))
		}
		authorized := call
		authorized.Secrets = append(slices.Clip(call.Secrets), request.Refused)
		authorized.Header = http.Header{"Authorization": {"Bearer " + token}}
		setHeaders(authorized.Header, call.Header)
		err = c.Do(ctx, authorized, read)
		refused := errors.Is(err, ErrTokenRefused)
		if !refused || request.Refused != "" {
			c.renewals.record(ctx, refused)
			return err
		}
		if c.renewals.waiting(ctx) {
			return err
		}
		request.Refused = token
	}
}

// loginError keeps a failed login from passing for an answer about the payment,
// such as "not found".
func loginError(err error) error {
	if err == nil {
		return fmt.Errorf("%w: the token source returned an empty token", paytype.ErrUnavailable)
	}
	if _, limited := errors.AsType[*paytype.RateLimitError](err); limited || errors.Is(err, paytype.ErrCredentials) || errors.Is(err, paytype.ErrUnavailable) {
		return fmt.Errorf("log in: %w", err)
	}
	return fmt.Errorf("%w: log in: %s", paytype.ErrUnavailable, err.Error())
}

func (c *Client) exchange(ctx context.Context, call Call) (*Answer, error) {
	if call.ID == "" && strings.Contains(call.Path, "{id}") {
		return nil, fmt.Errorf("%w: the call needs an id", paytype.ErrUnsupported)
	}
	target := cmp.Or(wiretap.Diversion(ctx), c.origin) + strings.ReplaceAll(call.Path, "{id}", escapeSegment(call.ID))
	if len(call.Query) > 0 {
		target += "?" + call.Query.Encode()
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, call.Method, target, bytes.NewReader(call.Body))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", paytype.ErrUnavailable, err)
	}
	request.Header = http.Header{"User-Agent": {userAgent}, "Accept": {"application/json"}}
	setHeaders(request.Header, call.Header)

	answer := &Answer{}
	if listen := wiretap.Listener(ctx); listen != nil {
		defer func() {
			listen(wiretap.Call{
				Host: request.URL.Host, Method: request.Method, Path: request.URL.Path, Query: request.URL.RawQuery, Request: string(call.Body),
				StatusCode: answer.StatusCode, ContentType: answer.Header.Get("Content-Type"), Answer: string(answer.Body),
			})
		}()
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", paytype.ErrUnavailable, err)
	}
	defer response.Body.Close()
	answer.StatusCode, answer.Header = response.StatusCode, response.Header
	answer.Body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch {
	case answer.StatusCode == http.StatusTooManyRequests,
		answer.StatusCode == http.StatusServiceUnavailable && answer.retryAfter() > 0:
		return nil, answer.RateLimited()
	case answer.StatusCode/100 == 3:
		return nil, fmt.Errorf("%w: HTTP %d, and redirects are not followed", paytype.ErrUnavailable, answer.StatusCode)
	case err != nil:
		return nil, fmt.Errorf("%w: read the answer: %w", paytype.ErrUnavailable, err)
	case len(answer.Body) > maxAnswerBytes:
		return nil, fmt.Errorf("%w: the answer is over %d bytes", paytype.ErrUnavailable, maxAnswerBytes)
	}
	return answer, nil
}

func setHeaders(header, from http.Header) {
	for name, values := range from {
		header[http.CanonicalHeaderKey(name)] = values
	}
}

// escapeSegment also escapes the two segments that mean "here" and "up".
func escapeSegment(id string) string {
	if id == "." || id == ".." {
		return strings.Repeat("%2E", len(id))
	}
	return url.PathEscape(id)
}
