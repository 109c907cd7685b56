package sdk

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/health"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/probe"
	"github.com/payonce/payonce/sdk/paytype"
)

// ErrNoWorker means that no worker with a success handler ran a probe to its end.
var ErrNoWorker = paytype.ErrNoWorker

// Topic is what a [Diagnosis] is about.
type Topic string

// What [Client.Probe] tries. A failure stays in [Health] until a later probe passes,
// a checkout works on the host whose keys failed, or a webhook reaches the public URL.
const (
	TopicKeys      Topic = accounts.TopicKeys      // the provider takes the account's keys
	TopicPublicURL Topic = accounts.TopicPublicURL // a request to the account's webhook URL reaches this database
	TopicShop      Topic = accounts.TopicShop      // WorkerConfig.OnProbe, for a merchant
	TopicOperator  Topic = accounts.TopicOperator  // the same, for the installation
)

// What [Health] sees without a probe.
const (
	TopicCheckouts Topic = accounts.TopicCheckouts // Start had its keys refused, or failed three times in a row
	TopicWebhooks  Topic = health.TopicWebhooks    // since the last webhook, status calls have found payments
	TopicRetest    Topic = health.TopicRetest      // the last checkout had its keys refused, and they have since passed a probe
	TopicUntested  Topic = health.TopicUntested    // the provider has never answered a call or sent a webhook
	TopicSecret    Topic = health.TopicSecret      // it has answered, but no webhook has yet tested the secret
)

// Diagnosis says whether something works.
type Diagnosis struct {
	Topic Topic

	// Account is empty for [TopicShop], and both are for [TopicOperator].
	Account, Merchant string

	// Verdict is [VerdictDone] if it works, and [VerdictUnsupported] if that is not
	// known. Any other is a failure, such as [VerdictCredentialsRefused].
	Verdict Verdict
	Cause   string

	// Count is the failures in a row, or the payments that had no webhook. At is the time of the latest.
	Count int
	At    time.Time

	// Host is where it was tried.
	Host string
}

// Failed reports whether it is known not to work.
func (d Diagnosis) Failed() bool { return d.Verdict != VerdictDone && d.Verdict != VerdictUnsupported }

func newDiagnosis(d health.Diagnosis) Diagnosis {
	return Diagnosis{
		Topic: Topic(d.Row.Topic), Account: d.Account.Name, Merchant: d.Account.Merchant,
		Verdict: d.Row.Verdict, Cause: d.Row.Error, Count: d.Row.Failures, At: d.Row.At, Host: d.Row.Host,
	}
}

// Probe has a worker try each account's keys and public URL, and [WorkerConfig.OnProbe],
// and waits for the results. If this process has the account and is on another host,
// it tries the keys too. No money moves, and no payment is created.
//
// Only a real webhook tests a webhook secret. Without a worker it returns [ErrNoWorker].
func (c *Client) Probe(ctx context.Context, scope Scope) ([]Diagnosis, error) {
	records, err := c.inScope(ctx, scope)
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(a accounts.Record) bool { return a.Retired })
	outcomes, err := c.prober(c.general).Ask(ctx, records, scope.merchants == nil)
	if err != nil {
		return nil, fmt.Errorf("probe: %w", err)
	}
	byKey := make(map[string]accounts.Record, len(records))
	for _, record := range records {
		byKey[record.Key] = record
	}
	return pg.Column(outcomes, func(o accounts.Outcome) Diagnosis { return newDiagnosis(health.Diagnose(byKey, o)) }), nil
}

func (c *Client) prober(pool *pg.Pool) probe.Prober {
	return probe.Prober{Env: c.env, Pool: pool, PublicURL: c.config.PublicURL}
}
