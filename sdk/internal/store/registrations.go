package store

import "context"

// Registration is what a process has told the database of an account.
type Registration struct {
	Account
	Strict     bool
	ReadLedger bool
}

// HasMark reports whether a process's mark is still there.
func (q Queries) HasMark(ctx context.Context, mark string) (bool, error) {
	_, found, err := first[int](ctx, q.raw(`SELECT 1 FROM payonce.registration_marks WHERE mark = ?`, mark))
	return found, err
}

// DropMark reports whether the mark was there.
func (q Queries) DropMark(ctx context.Context, mark string) (bool, error) {
	dropped, err := q.exec(ctx, `DELETE FROM payonce.registration_marks WHERE mark = ?`, mark)
	return dropped == 1, err
}

// Reregister adds those of the registrations that are missing, and a mark to vouch
// for them. It returns the keys of the accounts that it added.
func (tx *Tx) Reregister(ctx context.Context, all []Registration, mark string) ([]string, error) {
	var strict []string
	for _, r := range all {
		if r.Strict {
			strict = append(strict, r.Key)
		}
	}
	return list[string](ctx, tx.raw(`
		WITH accounts AS (
			INSERT INTO payonce.accounts (key, name, merchant, currency, refunds)
			SELECT * FROM unnest(?::text[], ?::text[], ?::text[], ?::text[], ?::boolean[]) ORDER BY 1, 2 ON CONFLICT DO NOTHING RETURNING key
		), strict AS (
			INSERT INTO payonce.strict_accounts SELECT unnest(?::text[]) ORDER BY 1 ON CONFLICT DO NOTHING
		), marked AS (
			INSERT INTO payonce.registration_marks VALUES (?)
		)
		SELECT key FROM accounts`,
		array(column(all, func(r Registration) string { return r.Key })),
		array(column(all, func(r Registration) string { return r.Name })),
		array(column(all, func(r Registration) string { return r.Merchant })),
		array(column(all, func(r Registration) string { return r.Currency })),
		array(column(all, func(r Registration) bool { return r.Refunds })), array(strict), mark))
}
