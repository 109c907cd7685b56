package accounts

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// pulse is what tells whether a database has gone back in time.
type pulse struct {
	// Fingerprint is the one on record, and Actual that of this database. They differ
	// in a copy, and after a restore or a failover.
	Fingerprint, Actual string

	// AliveAt is when a process last ran here, to within a few seconds.
	AliveAt, RestoredAt, Now time.Time
}

// timeline changes when Postgres recovers to a point in time, or a replica takes over.
const timeline = `left(pg_walfile_name(pg_current_wal_lsn()), 8)`

// hasTimeline is false where a hosted Postgres lacks those functions.
func hasTimeline(ctx context.Context, q pg.DB) (bool, error) {
	_, err := q.Query(`SELECT CASE WHEN NOT pg_is_in_recovery() THEN ` + timeline + ` END`).Exec(ctx)
	if pg.Refused(err) {
		return false, nil
	}
	return err == nil, err
}

// readPulse reports false on a replica, and while a restore is under way. The first
// migration's row is never updated, so only loading a dump changes its xmin.
func readPulse(ctx context.Context, q pg.DB, withTimeline bool) (pulse, bool, error) {
	actual := `(SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()), m.xmin`
	if withTimeline {
		actual += `, ` + timeline
	}
	return pg.First[pulse](ctx, q.Query(`
		SELECT fingerprint, concat_ws(' ', `+actual+`) AS actual, alive_at, restored_at, now()
		FROM payonce.installation, payonce.migrations m WHERE version = 1 AND NOT pg_is_in_recovery()`))
}

// savePulse reports false if another process has saved one since the earlier was read.
func savePulse(ctx context.Context, q pg.DB, was, next pulse) (bool, error) {
	saved, err := q.Query(`UPDATE payonce.installation SET fingerprint = @fingerprint, alive_at = @alive_at, restored_at = @restored_at
		WHERE fingerprint = @old_fingerprint AND alive_at = @old_alive_at`, pg.Args{
		"fingerprint": next.Fingerprint, "alive_at": next.AliveAt, "restored_at": pg.OrNull(next.RestoredAt),
		"old_fingerprint": was.Fingerprint, "old_alive_at": was.AliveAt,
	}).Exec(ctx)
	return saved == 1, err
}
