//go:build unix

package checker_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/tools/faults/app"
	"github.com/payonce/payonce/tools/faults/checker"
)

func newDatabase(t *testing.T) *pgxpool.Pool {
	t.Helper()
	lease, err := scratch.NewDatabase(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, lease.Close()) })
	db, err := pgxpool.New(t.Context(), lease.URL)
	require.NoError(t, err)
	t.Cleanup(db.Close)

	migrations, err := sdk.Migrations("")
	require.NoError(t, err)
	for _, migration := range append(migrations, sdk.Migration{SQL: app.Schema}) {
		_, err = db.Exec(t.Context(), migration.SQL)
		require.NoError(t, err)
	}
	return db
}

// soundRun is the app's and the SDK's side of a run that breaks no rule.
const soundRun = `
	DROP SCHEMA IF EXISTS evidence CASCADE;
	TRUNCATE credits, debits, payonce.cases, payonce.payments, payonce.jobs, payonce.audit_log, payonce.accounts, payonce.declarations, payonce.check_requests;
	INSERT INTO payonce.accounts (key, name, merchant) VALUES ('a', 'a', 'm');
	INSERT INTO payonce.declarations (account_key, account, merchant, transaction_id, reference, amount, currency, token_hash, data, declared_at, expires_at, lapsed_at)
	VALUES ('a', 'a', 'm', '', 'ORD-3', 600, 'XOF', '', '', now(), now(), NULL), ('a', 'a', 'm', 'left', 'ORD-5', 500, 'XOF', '', '', now(), now(), now());
	INSERT INTO credits VALUES ('c1', 'a', 'plain', 'ORD-1', 500, 'XOF'), ('c2', 'a', 'first', 'ORD-2', 500, 'XOF');
	INSERT INTO payonce.payments (undeclared, account_key, account, merchant, transaction_id, reference, status, state, reason, source, claimed_at)
	VALUES ('credit', 'a', 'a', 'm', 'second', 'ORD-2', 'succeeded', 'held', 'order_already_paid', 'webhook', now()),
		('credit', 'a', 'a', 'm', 'short', 'ORD-3', 'succeeded', 'held', 'amount_differs', 'webhook', now());
	INSERT INTO debits VALUES ('a', 'parts', 100), ('a', 'parts', 100);
	INSERT INTO credits VALUES ('c0', 'a', 'parts', 'ORD-6', 500, 'XOF');
	INSERT INTO payonce.payments (undeclared, account_key, account, merchant, transaction_id, reference, status, state, source, claimed_at, refunded)
	VALUES ('credit', 'a', 'a', 'm', 'back', 'ORD-7', 'succeeded', 'refunded', 'webhook', now(), 500);
	INSERT INTO payonce.jobs (kind, account_key, account, transaction_id, reference, state, due_at)
	VALUES ('success', 'a', 'a', 'killer', 'ORD-4', 'dead', now());
	INSERT INTO payonce.cases (account_key, account, reference, since, kind, transaction_id)
	VALUES ('a', 'a', '', now(), 'held', 'second'), ('a', 'a', '', now(), 'held', 'short'), ('a', 'a', '', now(), 'dead', 'killer');
	INSERT INTO credits VALUES ('p1', 'a', 'part 1', 'PARTS', 500, 'XOF', 700), ('p2', 'a', 'part 2', 'PARTS', 500, 'XOF', 200),
		('p4', 'a', 'only part', 'ENDED', 500, 'XOF', 700);
	INSERT INTO payonce.payments (undeclared, account_key, account, merchant, transaction_id, reference, status, state, reason, source, claimed_at)
	VALUES ('credit', 'a', 'a', 'm', 'part 3', 'PARTS', 'succeeded', 'held', 'exceeds_remaining', 'webhook', now());
	INSERT INTO payonce.cases (account_key, account, reference, since, kind, transaction_id, reason, finding, amount)
	VALUES ('a', 'a', 'PARTS', now(), 'held', 'part 3', 'exceeds_remaining', '', 500), ('a', 'a', 'ENDED', now(), 'flagged', '', 'partly_paid', 'ended', 500);
	INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, body_sha256)
	VALUES (now(), 'a', 'a', 'plain', '', 'webhook', 'accepted', 'x'), (now(), 'a', 'a', 'plain', '', 'webhook', 'duplicate', 'x');`

func TestEveryRuleCanFail(t *testing.T) {
	db := newDatabase(t)
	paid := func(id, reference, wait string) checker.Payment {
		return checker.Payment{Account: "a", TransactionID: id, Reference: reference, Amount: 500, Currency: "XOF", Wait: wait}
	}
	ledger := []checker.Payment{
		paid("plain", "ORD-1", ""), paid("first", "ORD-2", checker.WaitOrderPaid), paid("second", "ORD-2", checker.WaitOrderPaid),
		paid("short", "ORD-3", checker.WaitAmountDiffers), paid("killer", "ORD-4", checker.WaitDead), paid("erased", "ORD-8", checker.WaitUndone),
	}
	parts, back := paid("parts", "ORD-6", ""), paid("back", "ORD-7", checker.WaitRefunded)
	parts.Refunds, back.Refunds, back.AskedBack = []int64{100, 100}, []int64{500}, true
	ledger = append(ledger, parts, back)
	for _, id := range []string{"part 1", "part 2", "part 3"} {
		part := paid(id, "PARTS", checker.WaitExceeds)
		part.Total = 1200
		ledger = append(ledger, part)
	}
	ended := paid("only part", "ENDED", "")
	ended.Total, ended.Cancelled = 1200, true
	ledger = append(ledger, ended)
	var answers []checker.Answer
	for _, statusCode := range []int{503, 200, 200, 401} {
		answers = append(answers, checker.Answer{Account: "a", TransactionID: "plain", BodySHA256: []byte("x"), StatusCode: statusCode, Forged: statusCode == 401})
	}
	check := func(t *testing.T, damage string) (report checker.Report, unsettled int) {
		_, err := db.Exec(t.Context(), soundRun)
		require.NoError(t, err)
		c, err := checker.New(t.Context(), db, ledger, answers)
		require.NoError(t, err)
		// A task may run twice.
		_, err = db.Exec(t.Context(), `INSERT INTO evidence.task_runs VALUES ('c0', 'k0'), ('c1', 'k1'), ('c1', 'k1'), ('c2', 'k2'),
			('p1', 'kp1'), ('p2', 'kp2'), ('p4', 'kp4');`+damage)
		require.NoError(t, err)
		payments, work, err := c.Outstanding(t.Context())
		require.NoError(t, err)
		open, err := c.OpenPayments(t.Context())
		require.NoError(t, err)
		require.Len(t, open, payments)
		report, err = c.Check(t.Context(), nil, []checker.Difference{{Account: "a", TransactionID: "erased"}})
		require.NoError(t, err)
		return report, payments + work
	}

	sound, unsettled := check(t, "")
	require.Empty(t, sound.Broken())
	assert.Zero(t, unsettled)
	assert.Equal(t, map[string]int{"dead": 1, "amount_differs": 1, "order_already_paid": 1, "exceeds_remaining": 1, "flagged partly_paid": 1}, sound.Waiting)

	_, unsettled = check(t, `UPDATE payonce.jobs SET state = 'running'`)
	assert.Equal(t, 2, unsettled, "the payment and its job")

	const (
		withTask  = `INSERT INTO evidence.task_runs VALUES ('c3', 'k3');`
		undoPlain = `DELETE FROM credits WHERE id = 'c1'; DELETE FROM evidence.task_runs WHERE credit_id = 'c1';`
		paymentIn = `INSERT INTO payonce.payments (undeclared, account_key, account, merchant, transaction_id, reference, status, source, claimed_at, state)
			VALUES ('credit', 'a', 'a', 'm', 'stuck', '', 'succeeded', 'webhook', now(), `
		caseOfPlain = `INSERT INTO payonce.cases (account_key, account, reference, since, kind, transaction_id) VALUES ('a', 'a', '', now(), 'dead', 'plain');`
		deadJobFor  = `INSERT INTO payonce.jobs (account_key, account, reference, state, due_at, kind, transaction_id) VALUES ('a', 'a', '', 'dead', now(), `
	)
	tested := map[string]bool{}
	for _, tc := range []struct{ rule, damage string }{
		{"lost", undoPlain},
		{"lost", `UPDATE payonce.payments SET state = 'dismissed' WHERE transaction_id = 'short';
			UPDATE payonce.cases SET closed_at = now() WHERE transaction_id = 'short'`},
		{"lost", `UPDATE evidence.ledger SET wait = 'undone' WHERE transaction_id = 'plain';` + undoPlain},
		{"unexplained", `INSERT INTO evidence.differences VALUES ('a', 'plain', 'only_ours')`},
		{"unexplained", `INSERT INTO evidence.differences VALUES ('a', '', 'totals')`},
		{"refund lost or doubled", `DELETE FROM debits`},
		{"refund lost or doubled", `INSERT INTO debits VALUES ('a', 'parts', 100)`},
		{"refund lost or doubled", `INSERT INTO debits VALUES ('a', 'back', 500)`},
		{"refund asked and not made", `UPDATE evidence.ledger SET asked_back = true WHERE transaction_id = 'plain'`},
		{"wrong refunded sum", `UPDATE payonce.payments SET refunded = 1 WHERE transaction_id = 'short'`},
		{"doubled", withTask + `INSERT INTO credits VALUES ('c3', 'a', 'plain', 'ORD-1', 500, 'XOF')`},
		{"order credited twice", withTask + `INSERT INTO credits VALUES ('c3', 'a', 'second', 'ORD-2', 500, 'XOF')`},
		{"order credited twice", `UPDATE evidence.ledger SET total = 0 WHERE reference = 'PARTS'; UPDATE credits SET remaining = 0 WHERE reference = 'PARTS'`},
		{"credited beyond its total", withTask + `INSERT INTO credits VALUES ('c3', 'a', 'part 3', 'PARTS', 500, 'XOF', 0)`},
		{"wrong remainder", `UPDATE credits SET remaining = 700 WHERE id = 'p2'`},
		{"wrong remainder", `UPDATE credits SET remaining = 900 - remaining WHERE reference = 'PARTS'`},
		{"wrong remainder", `UPDATE credits SET remaining = 1 WHERE id = 'c1'`},
		{"cancelled order without its one case", `DELETE FROM payonce.cases WHERE reference = 'ENDED'`},
		{"cancelled order without its one case", `UPDATE payonce.cases SET amount = 1200 WHERE reference = 'ENDED'`},
		{"cancelled order without its one case", `INSERT INTO payonce.cases (account_key, account, reference, since, kind, transaction_id, reason, finding, amount)
			VALUES ('a', 'a', 'ENDED', now(), 'flagged', '', 'partly_paid', 'again', 500)`},
		{"waiting without cause", `UPDATE evidence.ledger SET cancelled = false`},
		{"waiting without cause", `UPDATE evidence.ledger SET amount = 200 WHERE transaction_id = 'part 3'`},
		{"credited but unpaid", withTask + `INSERT INTO credits VALUES ('c3', 'a', 'unpaid', 'ORD-9', 500, 'XOF')`},
		{"wrong amount or order", `UPDATE credits SET amount = 5 WHERE id = 'c1'`},
		{"wrong amount or order", `UPDATE credits SET reference = 'ORD-9' WHERE id = 'c1'`},
		{"credited but meant to wait", withTask + `INSERT INTO credits VALUES ('c3', 'a', 'short', 'ORD-3', 500, 'XOF')`},
		{"waiting without cause", undoPlain + caseOfPlain + deadJobFor + `'success', 'plain')`},
		{"waiting without cause", caseOfPlain + deadJobFor + `'task', 'plain')`},
		{"waiting without cause", caseOfPlain},
		{"waiting without cause", `DELETE FROM credits WHERE id = 'c2'; DELETE FROM evidence.task_runs WHERE credit_id = 'c2';
			DELETE FROM evidence.ledger WHERE transaction_id = 'first'`},
		{"restore without its one case", `UPDATE evidence.restores SET made = 1`},
		{"received without a job", paymentIn + `'received')`},
		{"waiting unseen", paymentIn + `'dead')`},
		{"waiting unseen", `UPDATE payonce.cases SET closed_at = now() WHERE transaction_id <> ''`},
		{"waiting unseen", `DELETE FROM payonce.accounts`},
		{"wait that nothing follows", `UPDATE payonce.declarations SET lapsed_at = NULL`},
		{"wait that nothing follows", `UPDATE payonce.declarations SET reference = 'ORD-9'`},
		{"wait that nothing follows", `UPDATE payonce.audit_log SET verdict = 'hint'`},
		{"wait that nothing follows", `UPDATE payonce.declarations SET lapsed_at = NULL, order_reference = 'O', link = '{}'`},
		{"poll of a link that nobody got", `UPDATE payonce.declarations SET lapsed_at = NULL, order_reference = 'O';
			INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at) VALUES ('a', 'a', 'left', 'ORD-5', 'declaration', now())`},
		{"200 without audit row", `DELETE FROM payonce.audit_log WHERE verdict = 'duplicate'`},
		{"authentic webhook refused", `UPDATE evidence.answers SET forged = false`},
		{"forged webhook accepted", `UPDATE evidence.answers SET forged = true`},
		{"credit without task", `DELETE FROM evidence.task_runs WHERE credit_id = 'c2'`},
		{"task without credit", withTask},
		{"idempotency key changed", `INSERT INTO evidence.task_runs VALUES ('c2', 'k3')`},
		{"idempotency key shared", `UPDATE evidence.task_runs SET idempotency_key = 'k1'`},
	} {
		tested[tc.rule] = true
		t.Run(tc.rule, func(t *testing.T) {
			report, _ := check(t, tc.damage)
			assert.Equal(t, []string{tc.rule}, report.Broken())
		})
	}
	for _, finding := range sound.Findings {
		assert.True(t, tested[finding.Rule], "nothing shows that %q can fail", finding.Rule)
	}
}

func TestImportsNothingOfTheProject(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.ImportPath}}{{end}}", ".").Output()
	require.NoError(t, err)
	assert.Equal(t, []string{"github.com/payonce/payonce/tools/faults/checker"}, strings.Fields(string(out)))
}
