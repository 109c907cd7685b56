package cases

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
)

const restorePrefix = "restore:"

// RestoreKey is the key of the cases of a restore that was noticed at a time.
func RestoreKey(at time.Time) string { return restorePrefix + at.UTC().Format(time.RFC3339Nano) }

// RestoredAt is zero unless the case is that of a restore.
func (c Case) RestoredAt() time.Time {
	at, _ := time.Parse(restorePrefix+time.RFC3339Nano, c.Finding)
	return at
}

// StandsForAll reports whether it is the installation's case of a restore. What a
// person decides about it holds for each merchant's.
func (c Case) StandsForAll() bool { return c.AccountKey == "" && !c.RestoredAt().IsZero() }

// DismissRestore closes the cases of a restore that are still open.
func DismissRestore(ctx context.Context, tx *pg.Tx, c Case) error {
	return tx.Query(`
		UPDATE payonce.cases SET (closed_at, verdict, actor, why) = (SELECT closed_at, verdict, actor, why FROM payonce.cases WHERE number = @number)
		WHERE finding = @finding AND finding <> '' AND closed_at IS NULL`, pg.Fields(c)).Run(ctx)
}

// DismissedWith returns the cases that [DismissRestore] closed.
func DismissedWith(ctx context.Context, tx *pg.Tx, c Closed) ([]Case, error) {
	return pg.List[Case](ctx, tx.Query(`SELECT `+caseFields+` FROM `+casesInFull+`
		WHERE finding = @finding AND finding <> '' AND closed_at = @closed_at AND number <> @number FOR UPDATE OF c`, pg.Fields(c)))
}

// RestoresUnknownTo returns one open case of each restore that a merchant has had no case of.
func RestoresUnknownTo(ctx context.Context, q pg.DB, merchant string) ([]Case, error) {
	return pg.List[Case](ctx, q.Query(`
		SELECT DISTINCT ON (finding) finding, kind, reason, detail, since FROM payonce.cases c
		WHERE starts_with(finding, '`+restorePrefix+`') AND finding <> '' AND closed_at IS NULL AND NOT EXISTS (
			SELECT FROM payonce.accounts a JOIN payonce.cases own ON own.account_key = a.key
			WHERE a.merchant = @merchant AND own.finding = c.finding AND own.finding <> '')`, pg.Args{"merchant": merchant}))
}
