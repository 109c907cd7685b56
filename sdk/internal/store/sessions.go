package store

import (
	"context"
	"time"
)

// Session is a person who is signed in.
type Session struct {
	TokenDigest, SecretDigest []byte
	Holder                    string
	StartedAt, ExpiresAt      time.Time
}

// AddSession also removes the sessions that have expired.
func (q Queries) AddSession(ctx context.Context, s Session) error {
	return q.Query(`
		WITH expired AS (DELETE FROM payonce.sessions WHERE expires_at <= @started_at)
		INSERT INTO payonce.sessions (token_digest, secret_digest, holder, started_at, expires_at) VALUES (@token_digest, @secret_digest, @holder, @started_at, @expires_at)`, Fields(s)).Run(ctx)
}

// SessionHolder reports false unless the session is there, unexpired and started after a time.
func (q Queries) SessionHolder(ctx context.Context, tokenDigest []byte, startedAfter, now time.Time) (string, bool, error) {
	return First[string](ctx, q.Query(
		`SELECT holder FROM payonce.sessions WHERE token_digest = @token_digest AND started_at > @started_after AND expires_at > @now`,
		Args{"token_digest": tokenDigest, "started_after": startedAfter, "now": now}))
}

// RemoveSession does nothing if there is no such session.
func (q Queries) RemoveSession(ctx context.Context, tokenDigest []byte) error {
	return q.Query(`DELETE FROM payonce.sessions WHERE token_digest = @token_digest`, Args{"token_digest": tokenDigest}).Run(ctx)
}

// RemoveSessionsExcept removes a secret's sessions, but for those of some holders.
func (q Queries) RemoveSessionsExcept(ctx context.Context, secretDigest []byte, holders []string) error {
	return q.Query(`DELETE FROM payonce.sessions WHERE secret_digest = @secret_digest AND holder <> ALL (@holders)`,
		Args{"secret_digest": secretDigest, "holders": holders}).Run(ctx)
}

// RemoveAllSessions signs everyone out.
func (q Queries) RemoveAllSessions(ctx context.Context) error {
	return q.Query(`DELETE FROM payonce.sessions`).Run(ctx)
}
