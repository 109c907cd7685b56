// Package audit is the log of requests, checks, attempts and decisions.
package audit

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// Columns are the fields of an [Entry].
const Columns = `at, account_key, account, transaction_id, reference, kind, verdict, detail, actor, requests,
	method, target, client_addr, headers, body, body_size, body_sha256`

// All selects the log with its archive.
const All = `(SELECT id, ` + Columns + ` FROM payonce.audit_log
	UNION ALL SELECT id, ` + Columns + ` FROM payonce.archived_audit_log)`

// Entry is a row of the audit log.
type Entry struct {
	rules.Subject
	At      time.Time
	Kind    paytype.EventKind
	Verdict paytype.Verdict
	Detail  string
	Actor   string

	// Requests counts the requests that the row stands for; zero means one.
	Requests int32

	StoredRequest
}

// StoredRequest is a masked HTTP request.
type StoredRequest struct {
	Method     string
	Target     string
	ClientAddr string
	Headers    []byte
	Body       []byte
	BodySize   int32
	BodySHA256 []byte `bun:"body_sha256"`
}

// Log appends a row without a request to the audit log.
func Log(ctx context.Context, q pg.DB, e Entry) error {
	return q.Query(`
		INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail, actor)
		VALUES (@at, @account_key, @account, @transaction_id, @reference, @kind, @verdict, @detail, @actor)`, pg.Fields(e)).Run(ctx)
}

// Get returns an audit row that is not archived.
func Get(ctx context.Context, q pg.DB, id int64) (Entry, error) {
	var e Entry
	err := q.Query(`SELECT `+Columns+` FROM payonce.audit_log WHERE id = @id`, pg.Args{"id": id}).Scan(ctx, &e)
	return e, err
}
