package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type refundOptions struct {
	scope scope
	who   decisionFlags
	wait  time.Duration

	record, outside       bool
	despiteRestore        bool
	amount, currency, key string
}

type refundResultJSON struct {
	Refund refundJSON `json:"refund"`

	// Repeated means that the command changed nothing.
	Repeated bool `json:"repeated"`
}

func (s *session) refundCommand() *cobra.Command {
	var o refundOptions
	command := &cobra.Command{
		Use:   "refund <id> --why <reason>",
		Short: "Give a payment back, or record that it went back",
		Long: `Have a worker refund a whole payment at the provider, and wait for the answer.
With --record, keep a refund that was made elsewhere, of any part; no money moves.
Either is safe to repeat.

<id> is a case id, a transaction id, a receipt number or an order reference. If it
names several payments, they are listed and nothing is done.`,
		Example: `  payonce refund cos-18qq25rgr100a --why "paid twice"
  payonce refund ORD-1042 --record --why "refunded in the provider's portal"
  payonce refund ORD-1042 --record --amount 2000 --outside --key item-2 --why "cash, at the till"`,
		Args: cobra.MatchAll(cobra.ExactArgs(1), o.check, currencyHasAmount),
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, args []string) error {
			return s.refund(ctx, client, args[0], o)
		}),
	}
	s.addScopeFlags(command, &o.scope)
	o.who.add(command, "")
	flags := command.Flags()
	flags.DurationVar(&o.wait, "wait", 15*time.Second, "how long to wait for the provider's answer")
	flags.BoolVar(&o.record, "record", false, "the money has gone back already; only record it")
	flags.StringVar(&o.amount, "amount", "", "with --record, how much went back (default: all that is left)")
	flags.StringVar(&o.currency, "currency", "", "the currency of --amount (default: the payment's, or XOF)")
	flags.StringVar(&o.key, "key", "", "a name for this refund, under which a repeat never moves money or counts again")
	flags.BoolVar(&o.outside, "outside", false, "with --record, it went back in cash or as a new transfer, so the provider lists no refund")
	addRestoreFlag(command, &o.despiteRestore)
	s.addJSONFlag(command)
	return command
}

func (o *refundOptions) check(command *cobra.Command, _ []string) error {
	if !o.record && slices.ContainsFunc([]string{"amount", "currency", "outside"}, command.Flags().Changed) {
		return errors.New("--amount, --currency and --outside need --record: providers refund only whole payments")
	}
	return nil
}

func (s *session) refund(ctx context.Context, client *sdk.Client, id string, o refundOptions) error {
	decision, err := o.who.decision()
	if err != nil {
		return err
	}
	p, err := s.resolvePayment(ctx, client, o.scope, id)
	if err != nil {
		return err
	}
	if err := s.stopAtRestore(ctx, client, []string{p.Merchant}, o.despiteRestore); err != nil {
		return err
	}
	var refund sdk.Refund
	if o.record {
		refund, err = recordRefund(ctx, client, p, decision, o)
	} else {
		refund, err = client.Refund(ctx, sdk.RefundRequest{Decision: decision, Account: p.AccountKey, TransactionID: p.TransactionID, Key: o.key})
	}
	if err != nil {
		return err
	}
	repeated := refund.Repeat
	var unfinished error
	if !o.record {
		unfinished = s.awaitRefund(ctx, client, &refund, o.wait)
	}

	switch {
	case s.json:
		printJSON(s.stdout, refundResultJSON{Refund: newRefundJSON(refund), Repeated: repeated})
	case unfinished != nil:
	case repeated:
		s.printRepeat(refund, o.record)
	case refund.State != sdk.RefundDone:
		s.stdout.line("Recorded %s. It takes effect once a worker has credited or held the payment.%s", refund.Amount, testNote(refund.Test))
	default:
		s.stdout.line("Refunded: %s of %s went back, and %s is kept.%s", refund.Amount, p.TransactionID, refund.Kept, testNote(refund.Test))
	}
	if o.record && (refund.AfterCredit || refund.State != sdk.RefundDone) {
		s.noteIdleWorkers(ctx, client)
	}
	return unfinished
}

func (s *session) printRepeat(r sdk.Refund, recording bool) {
	first := map[sdk.RefundSource]string{
		sdk.RefundRequested: "asked for by " + r.By, sdk.RefundRecorded: "recorded by " + r.By, sdk.RefundFound: "found in the provider's books",
	}[r.Source]
	s.stdout.line("Known already, so this repeat is not counted again: %s of %s went back on %s %s, as %s.%s",
		r.Amount, r.TransactionID, s.timeCell(r.RefundedAt), s.zone, first, testNote(r.Test))
	if recording {
		s.stdout.line("To record a further refund, run this again with a new --key.")
	}
}

func recordRefund(ctx context.Context, client *sdk.Client, p sdk.Payment, d sdk.Decision, o refundOptions) (sdk.Refund, error) {
	record := sdk.RefundRecord{Decision: d, Account: p.AccountKey, TransactionID: p.TransactionID, Key: o.key, OutsideProvider: o.outside}
	if o.amount != "" {
		money, err := parseAmount("--amount", o.amount, o.currency, cmp.Or(p.Amount.Currency, p.DeclaredAmount.Currency, "XOF"))
		if err != nil {
			return sdk.Refund{}, err
		}
		record.Amount = &money
	}
	return client.RecordRefund(ctx, record)
}

// resolvePayment returns the one paid payment that id names.
// Refunded payments count too: a repeated command must not move on to the next one.
func (s *session) resolvePayment(ctx context.Context, client *sdk.Client, scope scope, id string) (sdk.Payment, error) {
	timeline, name, err := findTimeline(ctx, client, scope, id)
	if err != nil {
		return sdk.Payment{}, err
	}
	typed := strings.TrimSpace(id)
	var named []sdk.Payment
	for _, p := range timeline.Payments {
		inCase := slices.ContainsFunc(timeline.Cases, func(c sdk.Case) bool {
			return c.ID == typed && c.AccountKey == p.AccountKey && c.TransactionID == p.TransactionID
		})
		byName := (name == id || name == typed) && (name == p.TransactionID || name == p.Receipt || slices.Contains(timeline.Orders, name))
		if inCase && p.Reason == sdk.ReasonSameMoney {
			return sdk.Payment{}, fail(exitNotFound, "nothing to refund: %s is probably the same money as an earlier payment; see payonce show %s", describe(p), typed)
		}
		if (inCase || byName) && p.BroughtMoney() {
			named = append(named, p)
		}
	}
	switch {
	case len(named) == 1 && timeline.Status != nil && onlyNames(*timeline.Status, named[0]) && typed == timeline.Status.Reference:
		return sdk.Payment{}, fail(exitAmbiguous, "%q has no payment of its own, so nothing was done; one that only names it may be another site's, and takes its transaction id, %q", id, named[0].TransactionID)
	case len(named) == 1:
		return named[0], nil
	case len(named) > 1:
		s.stderr.table([]string{"MERCHANT", "ACCOUNT", "TRANSACTION", "AMOUNT", "STATE", "REFUNDED"}, mapped(named, func(p sdk.Payment) []string {
			return []string{p.Merchant, p.Account, p.TransactionID, amountCell(p.Amount), string(p.State), amountCell(p.Refunded)}
		}))
		return sdk.Payment{}, fail(exitAmbiguous, "%q names %d payments, so nothing was done; give a transaction id or a case id, with --account if need be", id, len(named))
	case isKnown(timeline):
		return sdk.Payment{}, fail(exitNotFound, "nothing to refund: %q names no payment that is known to be paid; see payonce show", id)
	default:
		return sdk.Payment{}, fail(exitNotFound, "nothing to refund: %q was not found", id)
	}
}

// awaitRefund keeps refund up to date, and returns why it is not done.
func (s *session) awaitRefund(ctx context.Context, client *sdk.Client, refund *sdk.Refund, wait time.Duration) error {
	if refund.State == sdk.RefundDone {
		return nil
	}
	if refund.State == sdk.RefundRefused {
		return fail(exitFailed, "not refunded: the request of this --key was refused (%s), and is not sent again; a new --key asks again", refund.Detail)
	}
	health, err := client.Health(ctx)
	if err != nil {
		return err
	}
	if !isServed(health, queueEvents) {
		return fail(exitNoAnswer, "no worker is alive; the sum is reserved, and the provider is called when one starts")
	}
	s.stderr.line("Asked the workers; waiting up to %s.", wait)
	if err := poll(ctx, wait, func() (bool, error) {
		page, err := client.Refunds(ctx, sdk.RefundQuery{Account: refund.AccountKey, TransactionID: refund.TransactionID})
		if i := slices.IndexFunc(page.Items, func(r sdk.Refund) bool { return r.ID == refund.ID }); i >= 0 {
			*refund = page.Items[i]
		}
		return refund.State == sdk.RefundDone || refund.State == sdk.RefundRefused, err
	}); err != nil {
		return err
	}

	switch refund.State {
	case sdk.RefundDone:
		return nil
	case sdk.RefundRefused:
		return fail(exitFailed, "not refunded (%s), and a case is open; if you pay it back another way, run this with --record, and not with the same --key", refund.Detail)
	case sdk.RefundUnanswered:
		return fail(exitNoAnswer, "the provider gave no answer (%s), and may have paid; do not pay it another way: the workers go on asking, and a case is open", refund.Detail)
	default:
		return fail(exitNoAnswer, "no answer within %s; the sum is reserved, and the workers go on with it", wait)
	}
}
