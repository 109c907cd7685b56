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
	_, err := q.exec(ctx, `
		WITH expired AS (DELETE FROM payonce.sessions WHERE expires_at <= ?3)
		INSERT INTO payonce.sessions (token_digest, secret_digest, holder, started_at, expires_at) VALUES (?0, ?1, ?2, ?3, ?4)`,
		s.TokenDigest, s.SecretDigest, s.Holder, s.StartedAt, s.ExpiresAt)
	return err
}

// SessionHolder reports false unless the session is there, unexpired and started after a time.
func (q Queries) SessionHolder(ctx context.Context, tokenDigest []byte, startedAfter, now time.Time) (string, bool, error) {
	return first[string](ctx, q.raw(
		`SELECT holder FROM payonce.sessions WHERE token_digest = ? AND started_at > ? AND expires_at > ?`, tokenDigest, startedAfter, now))
}

// RemoveSession does nothing if there is no such session.
func (q Queries) RemoveSession(ctx context.Context, tokenDigest []byte) error {
	_, err := q.exec(ctx, `DELETE FROM payonce.sessions WHERE token_digest = ?`, tokenDigest)
	return err
}

// RemoveSessionsExcept removes a secret's sessions, but for those of some holders.
func (q Queries) RemoveSessionsExcept(ctx context.Context, secretDigest []byte, holders []string) error {
	_, err := q.exec(ctx, `DELETE FROM payonce.sessions WHERE secret_digest = ? AND holder <> ALL (?)`, secretDigest, array(holders))
	return err
}

// RemoveAllSessions signs everyone out.
func (q Queries) RemoveAllSessions(ctx context.Context) error {
	_, err := q.exec(ctx, `DELETE FROM payonce.sessions`)
	return err
}
