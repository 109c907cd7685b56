package adaptertest

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// priceInAnswer also matches the price in hundredths.
var priceInAnswer = regexp.MustCompile(`\b` + price.Decimal() + `(00)?\b`)

// names reports whether ref is about p, in whichever fields it has.
func names(ref paytype.Ref, p simulator.Payment) bool {
	return validRef(ref) && cmp.Or(ref.TransactionID, p.ID) == p.ID && cmp.Or(ref.Reference, p.Reference) == p.Reference
}

// reports checks an answer against the ledger.
func (b *bench) reports(source string, got result, p simulator.Payment) {
	// Where the payer may try again, a failed attempt leaves the payment open.
	stillOpen := p.Status == paytype.StatusFailed && got.Status == paytype.StatusPending
	switch {
	case p.Status == paytype.StatusPending && errors.Is(got.err, paytype.ErrNotFound):
		// Some aggregators know of a payment only once it is paid.
	case got.err != nil || got.Status != p.Status && !stillOpen:
		b.faultf("report the aggregator's status as pending, succeeded or failed", "%s gave %v for a payment that is %s", source, got, p.Status)
	case got.UnknownStatus:
		b.faultf("list the words that mean still open, and set UnknownStatus only for a word on no list",
			"%s set UnknownStatus for %q, the word of a payment that is %s", source, got.ProviderStatus, p.Status)
	case final(got.Transaction) && got.TransactionID == "", got.Ref != paytype.Ref{} && !names(got.Ref, p):
		b.faultf("give the aggregator's transaction id, the same on every path, or the payment is credited twice",
			"%s gave %v for transaction %q of order %q", source, got, p.ID, p.Reference)
	}
}

// follow checks a true webhook about p and the status call that it leads to.
func (b *bench) follow(v verdict, p simulator.Payment) {
	if !v.accepted() {
		b.faultf("accept the aggregator's own webhooks", "Verify returned %q for a true webhook", v.verifyErr)
		return
	}
	if p.Status != paytype.StatusSucceeded && errors.Is(v.parseErr, paytype.ErrNotPayment) {
		return // ignoring an unpaid attempt loses no money
	}
	if v.parseErr != nil || !names(v.ref, p) {
		b.faultf("return the aggregator's transaction id, the order reference, or both, each in its own field",
			"ParseTransactionID gave %+v (error: %v) for transaction %q of order %q", v.ref, v.parseErr, p.ID, p.Reference)
		return
	}
	if v.believed() || v.outcomeErr != nil && !errors.Is(v.outcomeErr, paytype.ErrUnsupported) {
		b.reports("ReadOutcome", result{v.outcome, v.outcomeErr}, p)
	} else if v.outcomeErr == nil && !names(v.outcome.Ref, p) {
		b.faultf("name the payment in a pending outcome too, for its status check", "ReadOutcome gave %+v for transaction %q", v.outcome.Ref, p.ID)
	}
	declared := poll(p)
	declared.TransactionID = cmp.Or(v.ref.TransactionID, declared.TransactionID)
	b.reports("FetchStatus, after a webhook,", b.fetch(declared), p)
}

func checkSameID(b *bench) {
	retried := b.create(b.order(), paytype.StatusFailed)
	b.fetch(byID(retried))
	payments := []simulator.Payment{b.paid(), b.create(b.order(), paytype.StatusFailed), b.create(b.order(), paytype.StatusPending), must(b.sim.Pay(retried.ID))}
	for _, p := range payments {
		b.reports("FetchStatus, by id,", b.fetch(byID(p)), p)
		if p.Creation.TransactionID != "" || b.protocol.FindsByReference {
			b.reports("FetchStatus, when polling,", b.fetch(poll(p)), p)
		}
		r := b.request(p, simulator.WebhookOptions{})
		if r == nil {
			continue
		}
		v := b.receive(r)
		b.follow(v, p)
		if !v.accepted() || v.parseErr != nil {
			continue
		}
		if got := b.fetch(paytype.StatusQuery{Ref: v.ref}); !errors.Is(got.err, paytype.ErrUnsupported) {
			b.reports("FetchStatus, for an undeclared payment,", got, p)
		}
	}
}

func checkNotIncome(b *bench) {
	if !b.protocol.HasNotIncome {
		return
	}
	const remedy = "return paytype.ErrNotPayment for a cash-in, a payout or a sandbox payment on a live account"
	order := b.order()
	order.NotIncome = true
	p := b.create(order, paytype.StatusSucceeded)
	if r := b.request(p, simulator.WebhookOptions{}); r != nil {
		if v := b.receive(r); v.believed() {
			b.faultf(remedy, "ReadOutcome gave %v for money that is not income", result{v.outcome, nil})
		}
	}
	if got := b.fetch(byID(p)); !isAny(got.err, paytype.ErrNotPayment, paytype.ErrNotFound) {
		b.faultf(remedy, "FetchStatus gave %v for money that is not income", got)
	}
	if got := b.fetch(byReference(p)); got.succeeded() {
		b.faultf(remedy, "FetchStatus, by reference, gave %v for money that is not income", got)
	}
	if listed, _ := b.list(b.ctx, poll(p)); len(listed) > 0 {
		b.faultf("list incoming payments only", "ListTransactions lists money that is not income")
	}
}

func checkUnknownStatus(b *bench) {
	const remedy = "list the words that mean paid and failed, and report any other as paytype.StatusPending"
	p := b.paid()
	if r := b.request(p, simulator.WebhookOptions{Status: simulator.StatusUnknown}); r != nil {
		if v := b.receive(r); v.believed() {
			b.faultf(remedy, "ReadOutcome took an unknown status word for %q", v.outcome.Status)
		}
	}
	b.sim.SetFaults(simulator.Faults{UnknownStatus: true})
	got := b.fetch(byID(p))
	if got.err != nil || got.Status != paytype.StatusPending {
		b.faultf(remedy, "FetchStatus gave %v for an unknown status word", got)
	}
	listed, _ := b.list(b.ctx, poll(p))
	if slices.ContainsFunc(listed, final) {
		b.faultf(remedy, "ListTransactions took an unknown status word for a final one")
	}
	unmarked := func(t paytype.Transaction) bool { return t.Status == paytype.StatusPending && !t.UnknownStatus }
	if b.describe().Aggregator != "" && slices.ContainsFunc(append(listed, got.Transaction), unmarked) {
		b.faultf("set Transaction.UnknownStatus, or a payment that may be paid passes for unpaid", "an unknown status word was reported as plainly pending")
	}
}

func checkDescription(b *bench) {
	described := b.describe()
	if !slices.Contains([]paytype.Mode{"", paytype.ModeLive, paytype.ModeTest}, described.Mode) {
		b.faultf("use paytype.ModeLive or paytype.ModeTest", "Describe gave the mode %q", described.Mode)
	}
	b.keepsSecrets("Describe", described.Aggregator)
}

func checkAmounts(b *bench) {
	for _, written := range []string{price.Decimal(), price.Decimal() + ".0", price.Decimal() + ".5"} {
		order := b.order()
		order.WireAmount = written
		p := b.create(order, paytype.StatusSucceeded)
		if v := b.receive(b.sim.Request(b.webhook(p))); v.outcome.Amount != nil || errors.Is(v.outcomeErr, paytype.ErrMalformed) {
			b.readsAmount("ReadOutcome", result{v.outcome, v.outcomeErr}, written)
		} else if v.believed() && priceInAnswer.Match(v.request.Body) {
			b.faultf("report the signed amount, or an underpayment goes unseen", "ReadOutcome gave no amount, though the webhook has one")
		}
		if got := b.fetch(byID(p)); b.protocol.ReportsAmount {
			b.readsAmount("FetchStatus", got, written)
		} else if got.Amount != nil {
			b.faultf("leave Amount nil: neither zero nor the declared amount is the aggregator's word", "FetchStatus gave the amount %v, though the aggregator reports none", got.Amount)
		}
	}
	underpaid := byID(b.paid())
	underpaid.Amount = new(paytype.XOF(2 * price.Minor))
	if got := b.fetch(underpaid); got.err == nil && got.Amount != nil && *got.Amount != price {
		b.faultf("report the amount in the aggregator's answer, never the query's", "FetchStatus gave %v for %v paid and %v declared", got.Amount, price, underpaid.Amount)
	}
}

func (b *bench) readsAmount(source string, got result, written string) {
	if want, err := paytype.ParseMoney(written, price.Currency); err != nil {
		if !errors.Is(got.err, paytype.ErrMalformed) {
			b.faultf("return paytype.ErrMalformed and never round (paytype.ParseMoney does so)", "%s gave %v for %s francs", source, got, written)
		}
	} else if got.err != nil || got.Amount == nil || *got.Amount != want {
		b.faultf("report the amount in ISO 4217 minor units, of which a franc is one (paytype.ParseMoney does so)", "%s gave %v for %s francs", source, got, written)
	}
}

func byReference(p simulator.Payment) paytype.StatusQuery {
	q := poll(p)
	q.TransactionID = ""
	return q
}

func checkByReference(b *bench) {
	p := b.paid()
	got := b.fetch(byReference(p))
	if !b.protocol.FindsByReference && got.err != nil {
		if !errors.Is(got.err, paytype.ErrUnsupported) {
			b.faultf("return paytype.ErrUnsupported, which is no news about the payment", "FetchStatus gave %v for a query without an id, which the aggregator cannot answer", got)
		}
		return
	}
	b.reports("FetchStatus, by reference,", got, p)
	// Polling does not fall back on FetchStatus, so a lister must answer too.
	_, lists := b.provider.(paytype.TransactionLister)
	if listed, err := b.list(b.ctx, byReference(b.unknownPayment())); lists && (len(listed) > 0 || err != nil) {
		b.faultf("return an empty list and no error", "ListTransactions gave %d transactions (error: %v) for an unknown reference", len(listed), err)
	}
	if p.ID == p.Reference || b.protocol.UniqueReferences {
		return // an order cannot have a second attempt
	}

	order := b.order()
	b.create(order, paytype.StatusFailed)
	latest := b.create(order, paytype.StatusFailed)
	const remedy = "return the successful transaction if there is one, otherwise the latest (adapters.Choose does so); " +
		"or set Protocol.UniqueReferences if the aggregator takes a reference only once"
	if got := b.fetch(byReference(latest)); got.err != nil || got.TransactionID != latest.ID {
		b.faultf(remedy, "FetchStatus gave %v for an order whose latest attempt is %q", got, latest.ID)
	}
	paid := b.create(order, paytype.StatusSucceeded)
	b.create(order, paytype.StatusFailed)
	if got := b.fetch(byReference(paid)); !got.succeeded() || got.TransactionID != paid.ID {
		b.faultf(remedy, "FetchStatus gave %v for an order paid by %q between two failures", got, paid.ID)
	}
	b.reports("FetchStatus, by the id of one of an order's attempts,", b.fetch(byID(latest)), latest)

	paidAgain := b.create(order, paytype.StatusSucceeded)
	listed, err := b.list(b.ctx, poll(paid))
	for _, p := range []simulator.Payment{latest, paid, paidAgain} {
		i := slices.IndexFunc(listed, func(t paytype.Transaction) bool { return t.TransactionID == p.ID })
		if i >= 0 {
			b.reports("ListTransactions", result{listed[i], err}, p)
		} else if lists {
			b.faultf("list every transaction of the reference, so that a second payment is seen", "ListTransactions left out %q (error: %v)", p.ID, err)
		}
	}
}

// checkConcurrency verifies every webhook before it reads any, so that state kept
// between calls shows even without the race detector.
func checkConcurrency(b *bench) {
	payments := make([]simulator.Payment, 16)
	requests := make([]*paytype.Request, len(payments))
	for i := range payments {
		payments[i] = b.paid()
		requests[i] = b.sim.Request(b.webhook(payments[i]))
	}
	b.sim.SetFaults(simulator.Faults{Delay: 20 * time.Millisecond})
	b.remedy = "if calls made one at a time pass, keep no state between calls, or guard it"
	var verified, done sync.WaitGroup
	verified.Add(len(payments))
	for i, p := range payments {
		done.Go(func() {
			v := b.verify(requests[i])
			verified.Done()
			verified.Wait()
			b.follow(b.read(v), p)
		})
	}
	done.Wait()
	b.remedy = ""
	if logins := b.sim.Logins(); logins > 1 {
		b.faultf("share one login between callers (adapters.TokenCache does so)", "%d status calls at once logged in %d times", len(payments), logins)
	}
}
