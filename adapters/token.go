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
	owner TokenOwner

	mu      sync.Mutex
	vault   paytype.TokenVault
	token   heldToken
	running *loginAttempt
	lastErr error
	logins  backoff
}

// heldToken is also the format of a vault's plain text.
type heldToken struct {
	Value    string    `json:"value"`
	IssuedAt time.Time `json:"issued_at"`
	RenewAt  time.Time `json:"renew_at"`
}

func (t heldToken) serves(request TokenRequest) bool {
	return t.Value != "" && t.Value != request.Refused && time.Now().Before(t.RenewAt)
}

type loginAttempt struct {
	done  chan struct{}
	token heldToken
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
	if vault := paytype.TokenVaultFrom(ctx); vault != nil && c.owner.Secret != "" {
		c.vault = vault
	}
	if c.token.serves(request) {
		defer c.mu.Unlock()
		return c.token.Value, nil
	}
	c.token.Value = ""
	if c.logins.waiting(ctx) {
		defer c.mu.Unlock()
		return "", c.lastErr
	}
	if c.running == nil {
		c.running = &loginAttempt{done: make(chan struct{})}
		// A token older than the one given up was cancelled by that one's login.
		givenUp := c.token.IssuedAt
		go c.renew(context.WithoutCancel(ctx), c.running, c.vault, func(stored heldToken) bool {
			return stored.serves(request) && stored.IssuedAt.After(givenUp)
		})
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

func (c *TokenCache) renew(ctx context.Context, attempt *loginAttempt, vault paytype.TokenVault, usable func(heldToken) bool) {
	defer close(attempt.done)
	attempt.token, attempt.err = c.obtain(ctx, vault, usable)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.running, c.lastErr = nil, attempt.err
	c.logins.record(ctx, attempt.err != nil || attempt.token.Value == "")
	if attempt.err == nil {
		c.token = attempt.token
	}
}

func (c *TokenCache) obtain(ctx context.Context, vault paytype.TokenVault, usable func(heldToken) bool) (token heldToken, err error) {
	// No caller's recover reaches this goroutine.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: the login panicked: %v", paytype.ErrUnavailable, cause)
		}
	}()
	if vault != nil {
		if token, served, err := c.fromVault(ctx, vault, usable); served {
			return token, err
		}
	}
	return c.logIn(ctx)
}

func (c *TokenCache) logIn(ctx context.Context) (heldToken, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	started := time.Now()
	token, err := c.login(ctx)
	lifetime := cmp.Or(token.Lifetime, 5*time.Minute)
	return heldToken{Value: token.Value, IssuedAt: started, RenewAt: started.Add(lifetime - min(lifetime/10, time.Minute))}, err
}
