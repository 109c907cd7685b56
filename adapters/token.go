package adapters

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/payonce/payonce/internal/clock"
	"github.com/payonce/payonce/sdk/paytype"
)

// ErrTokenRefused is how an adapter tells [Client.DoWithToken] that the provider
// refused the token, in whichever way it says so. It is an [paytype.ErrCredentials].
var ErrTokenRefused = fmt.Errorf("%w: the access token was not accepted", paytype.ErrCredentials)

// TokenSource gives access tokens. An app that also calls the provider shares
// one source with the adapter, because a second login may cancel the first.
type TokenSource interface {
	// Token returns a token believed valid. It is called concurrently, before
	// every API call, so it must cache. It must return when ctx ends.
	Token(ctx context.Context, request TokenRequest) (string, error)
}

// TokenRequest asks a [TokenSource] for a token.
type TokenRequest struct {
	// Refused is a token that the provider has just refused, or empty. The
	// source logs in again only if that is still the token it holds.
	Refused string
}

// Token is the result of a login.
type Token struct {
	Value string

	// Lifetime is 5 minutes by default.
	Lifetime time.Duration
}

const loginTimeout = time.Minute

// backoff spaces logins that do no good, since providers limit them and may lock
// the account. The first few are not held back, so that a blip costs no delay.
type backoff struct {
	mu       sync.Mutex
	failures int
	until    time.Time
}

func (b *backoff) waiting(ctx context.Context) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return clock.Now(ctx).Before(b.until)
}

func (b *backoff) record(ctx context.Context, failed bool) {
	const freeFailures, firstPause, longestPause = 4, 2 * time.Second, time.Minute
	b.mu.Lock()
	defer b.mu.Unlock()
	if !failed {
		b.failures, b.until = 0, time.Time{}
		return
	}
	if b.failures >= freeFailures {
		b.until = clock.Now(ctx).Add(min(firstPause<<min(b.failures-freeFailures, 10), longestPause))
	}
	b.failures++
}

// TokenCache is a [TokenSource] that keeps one token in memory until shortly
// before it expires. Concurrent callers share one login, which goes on even if
// the caller that started it gives up.
type TokenCache struct {
	login func(context.Context) (Token, error)

	mu      sync.Mutex
	token   string
	renewAt time.Time
	running *loginAttempt
	lastErr error
	logins  backoff
}

type loginAttempt struct {
	done  chan struct{}
	token Token
	err   error
}

// NewTokenCache returns a cache that gets its tokens from login. After five
// failed logins in a row it answers with the last error for a pause, which
// doubles from 2 seconds to a minute.
func NewTokenCache(login func(context.Context) (Token, error)) *TokenCache {
	return &TokenCache{login: login}
}

// Token implements [TokenSource].
func (c *TokenCache) Token(ctx context.Context, request TokenRequest) (string, error) {
	c.mu.Lock()
	if c.token != "" && c.token != request.Refused && time.Now().Before(c.renewAt) {
		defer c.mu.Unlock()
		return c.token, nil
	}
	c.token = ""
	if c.logins.waiting(ctx) {
		defer c.mu.Unlock()
		return "", c.lastErr
	}
	if c.running == nil {
		c.running = &loginAttempt{done: make(chan struct{})}
		go c.renew(context.WithoutCancel(ctx), c.running)
	}
	attempt := c.running
	c.mu.Unlock()

	select {
	case <-attempt.done:
		return attempt.token.Value, attempt.err
	case <-ctx.Done():
		return "", fmt.Errorf("%w: %w", paytype.ErrUnavailable, ctx.Err())
	}
}

func (c *TokenCache) renew(ctx context.Context, attempt *loginAttempt) {
	defer close(attempt.done)
	started := time.Now()
	attempt.token, attempt.err = c.tryLogin(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.running, c.lastErr = nil, attempt.err
	c.logins.record(ctx, attempt.err != nil || attempt.token.Value == "")
	if attempt.err == nil {
		lifetime := cmp.Or(attempt.token.Lifetime, 5*time.Minute)
		c.token, c.renewAt = attempt.token.Value, started.Add(lifetime-min(lifetime/10, time.Minute))
	}
}

func (c *TokenCache) tryLogin(ctx context.Context) (token Token, err error) {
	// No caller's recover reaches this goroutine.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: the login panicked: %v", paytype.ErrUnavailable, cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	return c.login(ctx)
}
