package store

import (
	"context"

	"github.com/payonce/payonce/sdk/paytype"
)

// Difference is a finding of the books, open or dismissed.
type Difference struct {
	ID  int64
	Key string
	Subject
	Reason    paytype.Reason
	Dismissed bool

	// CaseID is empty once it is dismissed.
	CaseID string `bun:"-"`
}

// Differences returns those of an account's findings that have the keys.
func (q Queries) Differences(ctx context.Context, accountKey string, keys []string) (map[string]Difference, error) {
	if len(keys) == 0 {
		return map[string]Difference{}, nil
	}
	found, err := list[Difference](ctx, q.batch(len(keys), `
		SELECT id, key, account_key, account, transaction_id, reference, reason, NOT open AS dismissed
		FROM payonce.findings WHERE key = ANY (?) AND account_key || '' = ?`, array(keys), accountKey))
	if err != nil {
		return nil, err
	}
	caseIDs, err := q.CaseIDs(ctx, CaseFinding, column(found, func(d Difference) int64 { return d.ID }))
	byKey := make(map[string]Difference, len(found))
	for _, d := range found {
		d.CaseID = caseIDs[d.ID]
		byKey[d.Key] = d
	}
	return byKey, err
}

// CaseIDs returns the IDs of the open cases that some rows of one table stand in.
func (q Queries) CaseIDs(ctx context.Context, origin string, rowIDs []int64) (map[int64]string, error) {
	ids := make(map[int64]string, len(rowIDs))
	if len(rowIDs) == 0 {
		return ids, nil
	}
	cases, err := list[Case](ctx, q.raw(selectCases+` WHERE origin = ? AND row_id = ANY (?)`, origin, array(rowIDs)))
	for _, c := range cases {
		ids[c.RowID] = c.ID()
	}
	return ids, err
}

// listedAs is true of a payment that only a row tells of, if one of the names is that
// row's. It may have no other.
func listedAs(names string) string {
	return `(receipt = ANY (` + names + `) AND receipt <> '' AND source = 'ledger')`
}
