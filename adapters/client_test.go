package adapters_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

func serve(t *testing.T, timeout time.Duration, handler http.HandlerFunc) *adapters.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := adapters.NewClient(adapters.ClientConfig{BaseURL: server.URL + "/", Timeout: timeout, Secrets: []string{secret}})
	require.NoError(t, err)
	return client
}

func accept(*adapters.Answer) error { return nil }

func TestClientEscapesIDs(t *testing.T) {
	client := serve(t, 0, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	for id, want := range map[string]string{".": "%2E", "..": "%2E%2E", "a/../b?c#d": "a%2F..%2Fb%3Fc%23d", "%2F é": "%252F%20%C3%A9"} {
		require.NoError(t, client.Do(t.Context(), adapters.Call{Path: "/p/{id}", ID: id}, func(a *adapters.Answer) error {
			require.Equal(t, "/p/"+want, string(a.Body))
			return nil
		}))
	}
	require.ErrorIs(t, client.Do(t.Context(), adapters.Call{Path: "/p/{id}"}, accept), paytype.ErrUnsupported)
}

func TestClientBounds(t *testing.T) {
	redirect := serve(t, 0, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		}
	})
	huge := serve(t, 0, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", 3<<20)) })
	hung := serve(t, time.Millisecond, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	for _, client := range []*adapters.Client{redirect, huge, hung} {
		err := client.Do(t.Context(), adapters.Call{Path: "/", Query: url.Values{"key": {secret}}}, accept)
		require.ErrorIs(t, err, paytype.ErrUnavailable)
		require.NotContains(t, err.Error(), "Lm4vXw7")
	}
}

func TestClientReadsRetryAfter(t *testing.T) {
	for _, c := range []struct {
		status int
		header string
		want   time.Duration
	}{
		{429, "7", 7 * time.Second}, {429, "", 0}, {429, "-3", 0}, {429, "99999999999999999999", time.Hour},
		{503, "7", 7 * time.Second}, {503, "Thu, 15 Jan 2026 09:31:00 GMT", time.Minute},
	} {
		client := serve(t, 0, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", "Thu, 15 Jan 2026 09:30:00 GMT")
			w.Header().Set("Retry-After", c.header)
			w.WriteHeader(c.status)
		})
		limit, ok := errors.AsType[*paytype.RateLimitError](client.Do(t.Context(), adapters.Call{Path: "/"}, accept))
		require.True(t, ok, c)
		require.Equal(t, c.want, limit.RetryAfter)
	}
}

func TestRefusedTokenIsRenewedOnceAndNeverQuoted(t *testing.T) {
	var logins atomic.Int32
	tokens := adapters.NewTokenCache(func(context.Context) (adapters.Token, error) {
		return adapters.Token{Value: fmt.Sprint("tok-", logins.Add(1))}, nil
	})
	client := serve(t, 0, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Authorization")) })
	err := client.DoWithToken(t.Context(), tokens, adapters.Call{Path: "/"}, func(a *adapters.Answer) error {
		return fmt.Errorf("%w: tok-1 %s %.14q", adapters.ErrTokenRefused, a.Body, strings.ToUpper(secret))
	})
	require.ErrorIs(t, err, paytype.ErrCredentials)
	require.ErrorContains(t, err, `: REDACTED Bearer REDACTED "REDACTED"`)
	require.EqualValues(t, 2, logins.Load())
}

func TestFailedLoginSaysNothingAboutThePayment(t *testing.T) {
	client := serve(t, 0, http.NotFound)
	for _, login := range []func(context.Context) (adapters.Token, error){
		func(context.Context) (adapters.Token, error) { return adapters.Token{}, paytype.ErrNotFound },
		func(context.Context) (adapters.Token, error) { return adapters.Token{}, nil },
		func(context.Context) (adapters.Token, error) { panic("broken") },
	} {
		err := client.DoWithToken(t.Context(), adapters.NewTokenCache(login), adapters.Call{Path: "/"}, accept)
		require.ErrorIs(t, err, paytype.ErrUnavailable)
		require.NotErrorIs(t, err, paytype.ErrNotFound)
	}
}

func TestTokenCacheSharesOneLogin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logins atomic.Int32
		cache := adapters.NewTokenCache(func(ctx context.Context) (adapters.Token, error) {
			time.Sleep(time.Second)
			return adapters.Token{Value: fmt.Sprint(logins.Add(1)), Lifetime: time.Hour}, ctx.Err()
		})
		allGet := func(refused, want string) {
			var callers sync.WaitGroup
			for range 20 {
				callers.Go(func() {
					token, err := cache.Token(t.Context(), adapters.TokenRequest{Refused: refused})
					assert.NoError(t, err)
					assert.Equal(t, want, token)
				})
			}
			callers.Wait()
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := cache.Token(impatient, adapters.TokenRequest{})
		require.ErrorIs(t, err, context.DeadlineExceeded)

		allGet("", "1")
		allGet("1", "2")
		allGet("1", "2")
		time.Sleep(59 * time.Minute)
		allGet("", "3")
	})
}

func TestFailedLoginsBackOffAndRecover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logins, failure := 0, paytype.ErrCredentials
		cache := adapters.NewTokenCache(func(context.Context) (adapters.Token, error) {
			logins++
			return adapters.Token{Value: "token"}, failure
		})
		loginsWhileRefused := func(period time.Duration) int {
			before := logins
			for range period / (300 * time.Millisecond) {
				_, err := cache.Token(t.Context(), adapters.TokenRequest{Refused: "token"})
				require.ErrorIs(t, err, paytype.ErrCredentials)
				time.Sleep(300 * time.Millisecond)
			}
			return logins - before
		}
		require.Equal(t, 9, loginsWhileRefused(time.Minute))
		require.InDelta(t, 60, loginsWhileRefused(time.Hour), 1)

		failure = nil
		time.Sleep(time.Minute)
		_, err := cache.Token(t.Context(), adapters.TokenRequest{})
		require.NoError(t, err)
		failure = paytype.ErrCredentials
		require.Equal(t, 9, loginsWhileRefused(time.Minute), "a success starts the count again")
	})
}

type emptyAnswers struct{}

func (emptyAnswers) RoundTrip(*http.Request) (*http.Response, error) {
	return httptest.NewRecorder().Result(), nil
}

func TestLoginsBackOffWhileEveryNewTokenIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logins := 0
		tokens := adapters.NewTokenCache(func(context.Context) (adapters.Token, error) {
			logins++
			return adapters.Token{Value: fmt.Sprint("tok-", logins)}, nil
		})
		client, err := adapters.NewClient(adapters.ClientConfig{BaseURL: "http://127.0.0.1", HTTPClient: &http.Client{Transport: emptyAnswers{}}})
		require.NoError(t, err)
		for range 200 {
			err := client.DoWithToken(t.Context(), tokens, adapters.Call{Path: "/"}, func(*adapters.Answer) error { return adapters.ErrTokenRefused })
			require.ErrorIs(t, err, paytype.ErrCredentials)
			time.Sleep(300 * time.Millisecond)
		}
		require.Equal(t, 10, logins)
		require.NoError(t, client.DoWithToken(t.Context(), tokens, adapters.Call{Path: "/"}, accept))
	})
}
