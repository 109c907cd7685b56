package simulator

import (
	"bytes"
	"context"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"
)

// Faults are the ways in which the status API misbehaves. The zero value is a
// healthy API.
type Faults struct {
	// Delay holds back every answer, in real time.
	Delay time.Duration

	// Down answers 503 with a proxy's HTML page.
	Down bool

	// Disconnect cuts the connection without an answer.
	Disconnect bool

	// Garbage answers 200 with bytes that are not the API's.
	Garbage bool

	// RateLimited answers 429, with a Retry-After header if RetryAfter is set.
	RateLimited bool
	RetryAfter  time.Duration

	// Lag is how long, on the simulator's clock, the API still shows the
	// previous state of a payment that was paid or failed.
	Lag time.Duration

	// RefuseCredentials refuses every key and access token.
	RefuseCredentials bool

	// UnknownStatus shows every payment with an invented status word.
	UnknownStatus bool

	// RefuseCreations, if set, is the reason with which creation calls are refused.
	RefuseCreations string

	// LoseCreationAnswers cuts the connection once a creation call has taken effect.
	LoseCreationAnswers bool
}

// SetFaults replaces the faults, from the next request on.
func (s *Simulator) SetFaults(faults Faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = faults
}

// RevokeTokens cancels the access tokens issued so far.
func (s *Simulator) RevokeTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.accessTokens)
}

func (s *Simulator) currentFaults() Faults {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.faults
}

func (s *Simulator) withFaults(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		faults := s.currentFaults()
		if r.URL.Path == s.protocol.LoginPath {
			s.logins.Add(1)
		} else {
			s.calls.Add(1)
		}
		if faults.Delay > 0 && !delayAnswer(r, faults.Delay) {
			return
		}
		switch {
		case faults.Disconnect:
			panic(http.ErrAbortHandler)
		case faults.Down:
			writeText(w, http.StatusServiceUnavailable, "text/html", "<html><body><h1>503 Service Unavailable</h1></body></html>")
		case faults.RateLimited:
			if faults.RetryAfter > 0 {
				w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(faults.RetryAfter.Seconds()))))
			}
			writeText(w, http.StatusTooManyRequests, "application/json", s.protocol.RateLimitBody)
		case faults.Garbage:
			writeText(w, http.StatusOK, "application/json", "{\"status\":\"SUCC\x00\xff<html>upstream error")
		default:
			api.ServeHTTP(w, r)
		}
	})
}

// delayAnswer reads the body first: until then, net/http does not notice that
// the caller has left.
func delayAnswer(r *http.Request, delay time.Duration) bool {
	body, err := io.ReadAll(io.LimitReader(r.Body, 1<<20))
	r.Body = io.NopCloser(bytes.NewReader(body))
	return err == nil && sleep(r.Context(), delay) == nil
}

func writeText(w http.ResponseWriter, statusCode int, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(statusCode)
	_, _ = io.WriteString(w, body) // a caller that left needs no answer
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
