package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk"
)

const mostCopyRows = 200

func measureCopies(ctx context.Context, l *lab) ([]section, error) {
	r, err := l.freshRig(ctx, payonceSide, l.wave)
	if err != nil {
		return nil, err
	}
	defer r.stop()
	webhook, err := l.wave.batch(1)
	if err != nil {
		return nil, err
	}
	if _, err := r.send(ctx, webhook, 1); err != nil {
		return nil, err
	}
	before, err := r.tablesMiB(ctx)
	if err != nil {
		return nil, err
	}
	l.say("Copies: sending one webhook %d more times", l.copies)
	if _, err := r.send(ctx, batch{requests: slices.Repeat(webhook.requests, l.copies)}, connections); err != nil {
		return nil, err
	}
	// Stopping writes the last counts.
	if err := r.receiver.stop(); err != nil {
		return nil, err
	}
	after, err := r.tablesMiB(ctx)
	if err != nil {
		return nil, err
	}
	var rows, counted int
	err = r.db.QueryRowContext(ctx, `SELECT count(*), coalesce(sum(requests), 0) FROM payonce.audit_log WHERE verdict = ? AND at >= ?`,
		sdk.VerdictDuplicate, r.since.Truncate(time.Microsecond)).Scan(&rows, &counted)
	if err == nil && counted != l.copies {
		err = fmt.Errorf("%d of %d copies were counted", counted, l.copies)
	}
	return []section{{
		Title: fmt.Sprintf("%d authentic copies of one webhook, all answered 200 and counted", l.copies),
		Figures: []figure{
			single("copies_rows", "rows in the audit log", float64(rows)).atMost(mostCopyRows),
			single("copies_bytes_each", "the database's growth per copy, bytes", (after-before)*(1<<20)/float64(l.copies)),
		},
	}}, err
}
