package sdk

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/sessions"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Sessions keeps who is signed in, for a console in an app that has no sessions
// of its own. They are in Postgres, so one that ends has ended in every process.
type Sessions struct {
	client   *Client
	secret   string
	lifetime time.Duration
}

// Sessions returns the sessions that were started under a secret. Each lasts for
// lifetime at most. The database holds neither the secret nor any token, so
// reading or writing it signs nobody in.
func (c *Client) Sessions(secret string, lifetime time.Duration) (*Sessions, error) {
	if len(secret) < 16 {
		return nil, valid.Error("the sessions' secret", "must have at least 16 bytes")
	}
	if lifetime <= 0 {
		return nil, valid.Error("the sessions' lifetime", "must be above 0")
	}
	return &Sessions{client: c, secret: secret, lifetime: lifetime}, nil
}

// Start returns the token of a new session. The holder is the app's name for who signed in.
func (s *Sessions) Start(ctx context.Context, holder string) (token string, err error) {
	if err := text.CheckKey(holder); err != nil {
		return "", valid.Error("the holder", err.Error())
	}
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	token, now := rand.Text(), s.client.config.Now()
	session := sessions.Session{TokenDigest: s.tokenDigest(token), SecretDigest: s.secretDigest(), Holder: holder, StartedAt: now, ExpiresAt: now.Add(s.lifetime)}
	if err := sessions.Add(ctx, s.client.general, session); err != nil {
		return "", fmt.Errorf("start a session: %w", err)
	}
	return token, nil
}

// Holder reports false for a token whose session has ended, or never was.
func (s *Sessions) Holder(ctx context.Context, token string) (holder string, found bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	now := s.client.config.Now()
	if holder, found, err = sessions.Holder(ctx, s.client.general, s.tokenDigest(token), now.Add(-s.lifetime), now); err != nil {
		return "", false, fmt.Errorf("read a session: %w", err)
	}
	return holder, found, nil
}

// End ends a token's session, if it has one. After an error it may go on.
func (s *Sessions) End(ctx context.Context, token string) error {
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	if err := sessions.Remove(ctx, s.client.general, s.tokenDigest(token)); err != nil {
		return fmt.Errorf("end a session: %w", err)
	}
	return nil
}

// EndAllExcept ends the sessions of every holder but these.
func (s *Sessions) EndAllExcept(ctx context.Context, holders ...string) error {
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	if err := sessions.RemoveExcept(ctx, s.client.general, s.secretDigest(), holders); err != nil {
		return fmt.Errorf("end sessions: %w", err)
	}
	return nil
}

func (s *Sessions) tokenDigest(token string) []byte { return s.digest("token:" + token) }
func (s *Sessions) secretDigest() []byte            { return s.digest("secret") }

func (s *Sessions) digest(message string) []byte {
	mac := hmac.New(sha256.New, []byte(s.secret))
	mac.Write([]byte(message))
	return mac.Sum(nil)
}
