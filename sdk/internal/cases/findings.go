package cases

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// EndFinding forgets a finding that no longer holds, if there is one.
func EndFinding(ctx context.Context, q pg.DB, accountKey, finding string) error {
	const named = `finding = @finding AND finding <> '' AND account_key = @account_key`
	return q.Query(`
		WITH ended AS (DELETE FROM payonce.cases WHERE `+named+` AND closed_at IS NULL)
		UPDATE payonce.cases SET finding = '' WHERE `+named+` AND closed_at IS NOT NULL`, pg.Args{"account_key": accountKey, "finding": finding}).Run(ctx)
}

// Difference is a finding of the books, open or dismissed.
type Difference struct {
	Finding string
	rules.Subject
	Reason    paytype.Reason
	Dismissed bool

	// CaseID is empty once it is dismissed.
	CaseID string
}

// Differences returns those of an account's findings that hold.
func Differences(ctx context.Context, q pg.DB, accountKey string, findings []string) (map[string]Difference, error) {
	byName := make(map[string]Difference)
	if len(findings) == 0 {
		return byName, nil
	}
	differences, err := pg.List[Difference](ctx, q.Batch(len(findings), `
		SELECT finding, account_key, account, transaction_id, reference, reason, closed_at IS NOT NULL AS dismissed,
			CASE WHEN closed_at IS NULL THEN id END AS case_id
		FROM payonce.cases WHERE finding = ANY (@findings) AND finding <> '' AND account_key || '' = @account_key`,
		pg.Args{"findings": findings, "account_key": accountKey}))
	for _, d := range differences {
		byName[d.Finding] = d
	}
	return byName, err
}
