package health

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/paytype"
)

// The topics that are derived, and never stored. Package sdk describes them.
const (
	TopicWebhooks = "webhooks"
	TopicRetest   = "retest"
	TopicUntested = "untested"
	TopicSecret   = "secret"
)

// topics are in order of urgency.
var topics = []string{
	accounts.TopicCheckouts, accounts.TopicKeys, accounts.TopicPublicURL, accounts.TopicShop, accounts.TopicOperator,
	TopicWebhooks, TopicRetest, TopicUntested, TopicSecret,
}

const (
	// missedMemory is how long a payment that had no webhook counts.
	missedMemory = 7 * 24 * time.Hour

	// webhookGrace is how far a status call may be ahead of a webhook, where those have come before.
	webhookGrace = time.Minute
)

// Diagnosis is an outcome with the account or the merchant that it is about.
type Diagnosis = Of[accounts.Outcome]

// Diagnose finds what an outcome is about.
func Diagnose(byKey map[string]accounts.Record, o accounts.Outcome) Diagnosis {
	if o.Topic == accounts.TopicShop || o.Topic == accounts.TopicOperator {
		var about accounts.Record
		about.Merchant = o.Account
		return Diagnosis{about, o}
	}
	return Diagnosis{byKey[o.Account], o}
}

// evidence is what shows whether an account works.
type evidence struct {
	AccountKey    string
	LastWebhookAt time.Time

	// Heard means that an authentic webhook has ever come, and Answered that or any other word from the provider.
	Heard, Answered bool

	// Missed counts the payments that status calls have found since the last webhook.
	Missed       int
	LastMissedAt time.Time
}

func readEvidence(ctx context.Context, q pg.DB, keys []string, now time.Time) ([]evidence, error) {
	const (
		authentic = `account_key = key AND kind = 'webhook' AND verdict IN ('accepted', 'duplicate', 'hint')`
		answer    = `account_key = key AND kind = 'check' AND verdict IN ('accepted', 'duplicate', 'pending', 'not_found')`
	)
	return pg.List[evidence](ctx, q.Query(`
		SELECT key AS account_key, webhook.at AS last_webhook_at, heard, missed.count AS missed, missed.at AS last_missed_at,
			heard OR coalesce(
				(SELECT true FROM payonce.account_health WHERE account = key AND topic IN ('checkouts', 'keys') AND verdict = 'done' LIMIT 1),
				(SELECT true FROM payonce.audit_log WHERE `+answer+` ORDER BY at DESC LIMIT 1),
				(SELECT true FROM payonce.archived_audit_log WHERE `+answer+` ORDER BY at DESC LIMIT 1), false) AS answered
		FROM unnest(@keys::text[]) AS keys (key)
		LEFT JOIN LATERAL (SELECT at FROM payonce.audit_log WHERE `+authentic+` ORDER BY at DESC LIMIT 1) webhook ON true
		CROSS JOIN LATERAL (
			SELECT webhook.at IS NOT NULL OR (SELECT true FROM payonce.archived_audit_log WHERE `+authentic+` ORDER BY at DESC LIMIT 1) IS NOT NULL OFFSET 0
		) ever (heard)
		CROSS JOIN LATERAL (
			SELECT count(*), max(at) AS at FROM (
				SELECT at FROM payonce.audit_log a
				WHERE account_key = key AND at > greatest(webhook.at, @since::timestamptz) AND (NOT heard OR at < @before)
					AND kind = 'check' AND verdict = 'accepted' AND (
						SELECT true FROM payonce.payments p WHERE p.transaction_id = a.transaction_id AND p.account_key || '' = key
							AND status = 'succeeded' AND source IN ('poll', 'check') LIMIT 1)
				ORDER BY at DESC LIMIT 1000
			) found
		) missed`, pg.Args{"keys": keys, "since": now.Add(-missedMemory), "before": now.Add(-webhookGrace)}))
}

// diagnoses must follow wrongSecrets, which explain missing webhooks.
func (r *Reader) diagnoses(ctx context.Context) error {
	keys := slices.Collect(maps.Keys(r.accounts))
	found, err := accounts.FailingCheckouts(ctx, r.Pool, keys, r.Now)
	if err != nil {
		return err
	}
	tried, err := accounts.Outcomes(ctx, r.Pool, accounts.TopicCheckouts, accounts.TopicKeys, accounts.TopicPublicURL, accounts.TopicShop, accounts.TopicOperator)
	if err != nil {
		return err
	}
	all, err := readEvidence(ctx, r.Pool, keys, r.Now)
	if err != nil {
		return err
	}
	lastWebhooks := make(map[string]time.Time, len(all))
	for _, e := range all {
		lastWebhooks[e.AccountKey] = e.LastWebhookAt
		switch {
		case r.wrongSecret[e.AccountKey]:
		case e.Missed > 0:
			found = append(found, accounts.Outcome{Account: e.AccountKey, Topic: TopicWebhooks, Verdict: paytype.VerdictFailed, Failures: e.Missed, At: e.LastMissedAt})
		case !e.Answered:
			found = append(found, accounts.Outcome{Account: e.AccountKey, Topic: TopicUntested, Verdict: paytype.VerdictUnsupported})
		case !e.Heard:
			found = append(found, accounts.Outcome{Account: e.AccountKey, Topic: TopicSecret, Verdict: paytype.VerdictUnsupported})
		}
	}
	for _, o := range tried {
		disproved := o.Failures == 0 || (o.Topic == accounts.TopicPublicURL && lastWebhooks[o.Account].After(o.At))
		switch {
		case o.Verdict == paytype.VerdictDone, o.Verdict == paytype.VerdictUnsupported:
		case o.Topic == accounts.TopicCheckouts && disproved:
			o.Topic, o.Verdict = TopicRetest, paytype.VerdictUnsupported
			found = append(found, o)
		case o.Topic != accounts.TopicCheckouts && !disproved:
			found = append(found, o)
		}
	}

	merchants := make(map[string]bool)
	for _, account := range r.accounts {
		merchants[account.Merchant] = merchants[account.Merchant] || !account.Retired
	}
	var shown []Diagnosis
	for _, o := range found {
		d := Diagnose(r.accounts, o)
		if (merchants[d.Account.Merchant] && !d.Account.Retired) || (o.Topic == accounts.TopicOperator && r.Merchants == nil) {
			shown = append(shown, d)
		}
	}
	r.report.Diagnoses = worstOfEachTopic(shown)
	return nil
}

// worstOfEachTopic names every topic that fails, so that many accounts' keys do not hide a dead shop.
func worstOfEachTopic(all []Diagnosis) Worst[Diagnosis] {
	slices.SortStableFunc(all, moreUrgent)
	var firsts, others []Diagnosis
	for i, d := range all {
		if d.Row.Verdict != paytype.VerdictUnsupported && (i == 0 || all[i-1].Row.Topic != d.Row.Topic) {
			firsts = append(firsts, d)
		} else {
			others = append(others, d)
		}
	}
	few := slices.Concat(firsts, others)[:min(len(all), maxNamed)]
	slices.SortStableFunc(few, moreUrgent)
	return Worst[Diagnosis]{Few: few, Count: len(all)}
}

func moreUrgent(a, b Diagnosis) int {
	return cmp.Or(cmp.Compare(slices.Index(topics, a.Row.Topic), slices.Index(topics, b.Row.Topic)),
		cmp.Compare(b.Row.Failures, a.Row.Failures), cmp.Compare(a.Account.Name, b.Account.Name))
}
