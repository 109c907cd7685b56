// Package sessions keeps who is signed in to the console.
package sessions

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// Session is a person who is signed in.
type Session struct {
	TokenDigest, SecretDigest []byte
	Holder                    string
	StartedAt, ExpiresAt      time.Time
}

// Add stores a session, and removes the sessions that have expired.
func Add(ctx context.Context, q pg.DB, s Session) error {
	return q.Query(`
		WITH expired AS (DELETE FROM payonce.sessions WHERE expires_at <= @started_at)
		INSERT INTO payonce.sessions (token_digest, secret_digest, holder, started_at, expires_at)
		VALUES (@token_digest, @secret_digest, @holder, @started_at, @expires_at)`, pg.Fields(s)).Run(ctx)
}

// Holder returns whose a session is. It reports false unless it is unexpired and started after a time.
func Holder(ctx context.Context, q pg.DB, tokenDigest []byte, startedAfter, now time.Time) (string, bool, error) {
	return pg.First[string](ctx, q.Query(
		`SELECT holder FROM payonce.sessions WHERE token_digest = @token_digest AND started_at > @started_after AND expires_at > @now`,
		pg.Args{"token_digest": tokenDigest, "started_after": startedAfter, "now": now}))
}

// Remove ends a session, if there is one.
func Remove(ctx context.Context, q pg.DB, tokenDigest []byte) error {
	return q.Query(`DELETE FROM payonce.sessions WHERE token_digest = @token_digest`, pg.Args{"token_digest": tokenDigest}).Run(ctx)
}

// RemoveExcept removes a secret's sessions, but for those of some holders.
func RemoveExcept(ctx context.Context, q pg.DB, secretDigest []byte, holders []string) error {
	return q.Query(`DELETE FROM payonce.sessions WHERE secret_digest = @secret_digest AND holder <> ALL (@holders)`,
		pg.Args{"secret_digest": secretDigest, "holders": holders}).Run(ctx)
}

// RemoveAll signs everyone out.
func RemoveAll(ctx context.Context, q pg.DB) error {
	return q.Query(`DELETE FROM payonce.sessions`).Run(ctx)
}
