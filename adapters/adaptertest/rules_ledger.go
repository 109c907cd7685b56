package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"net/http"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

const mostLedgerPages = 200

// reading runs a rule only on a [paytype.LedgerReader].
func reading(check func(ledger)) func(*bench) {
	return func(b *bench) {
		switch reader, ok := b.provider.(paytype.LedgerReader); {
		case !ok:
		case !b.protocol.Books.Lists:
			b.faultf("serve Backend.Rows, and set Protocol.Books.Lists", "the adapter has ReadLedger, and its simulator has no ledger")
		default:
			check(ledger{b, reader, b.now()})
		}
	}
}

// ledger is a bench whose adapter reads a ledger, from the moment that the rule began.
type ledger struct {
	*bench
	reader paytype.LedgerReader
	from   time.Time
}

func (l ledger) page(ctx context.Context, cursor string) (page paytype.LedgerPage, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = l.guard("ReadLedger", func() (err error) {
		page, err = l.reader.ReadLedger(ctx, paytype.LedgerQuery{From: l.from, Until: l.now().Add(time.Second), Cursor: cursor})
		return err
	})
	l.keepsSecrets("ReadLedger", fmt.Sprint(page, err))
	return page, err
}

type rowKey struct {
	id       string
	outgoing bool
}

// rows reads on from a cursor to the present.
func (l ledger) rows(cursor string) (rows map[rowKey]paytype.LedgerRow, tail string) {
	rows = map[rowKey]paytype.LedgerRow{}
	for range mostLedgerPages {
		page, err := l.page(l.ctx, cursor)
		if err != nil {
			l.faultf("take empty pages and missing cursors as ordinary", "ReadLedger gave the error %q from a working API", err)
			return rows, ""
		}
		for _, row := range page.Rows {
			rows[rowKey{row.ID, row.Outgoing}] = row
		}
		if cursor = page.Next; cursor == "" {
			return rows, page.Tail
		}
	}
	l.faultf("leave Next empty on the last page", "ReadLedger had not ended after %d pages", mostLedgerPages)
	return rows, ""
}

// eachReading has the likelier answer to every unsettled question, and then each other one in turn.
func (b *bench) eachReading() []simulator.Readings {
	readings := []simulator.Readings{0}
	for rest := b.protocol.Books.Unsettled; rest != 0; rest &= rest - 1 {
		readings = append(readings, 1<<bits.TrailingZeros32(uint32(rest)))
	}
	return readings
}

func checkLedgerRows(l ledger) {
	for _, readings := range l.eachReading() {
		l.sim.SetBooks(simulator.BookOptions{Readings: readings})
		l.seconds.Add(60)
		l.from = l.now().Add(time.Second)
		earlier := len(l.sim.Movements())
		paid := l.paid()
		l.create(l.order(), paytype.StatusFailed)
		l.sim.AddMovement(simulator.Movement{Kind: simulator.Payout, Gross: price})
		if l.protocol.Books.Refunds {
			must(l.sim.RefundInPortal(paid.ID, 0))
		}
		rows, _ := l.rows("")
		for _, m := range l.sim.Movements()[earlier:] {
			row, listed := rows[rowKey{m.ID, m.Outgoing()}]
			if remedy := l.misread(row, listed, m); remedy != "" {
				l.faultf(remedy, "ReadLedger gave %+v for %+v, under the readings %#b", row, m, readings)
			}
		}
	}
}

// misread returns the remedy for a row that does not describe its movement, or "".
func (l ledger) misread(row paytype.LedgerRow, listed bool, m simulator.Movement) string {
	kind := map[simulator.MovementKind]paytype.LedgerKind{
		simulator.Online: paytype.LedgerPayment, simulator.Refund: paytype.LedgerRefund, simulator.Payout: paytype.LedgerOther,
	}[m.Kind]
	switch {
	case m.Status != paytype.StatusSucceeded && row.Status == paytype.StatusSucceeded:
		return "give StatusSucceeded only to a row that moved money"
	case m.Status != paytype.StatusSucceeded:
		return ""
	case !listed || row.Status != paytype.StatusSucceeded:
		return "return every row that moved money, from the very start of the period, with its own ID and direction"
	case row.Kind != kind && (row.Kind != paytype.LedgerUnknown || row.ProviderType != ""):
		return "tell payments, refunds and other movements apart"
	case row.Gross != m.Gross:
		return "give as Gross what the other party paid or got, and not the change in balance"
	case row.TransactionID != "" && row.TransactionID != m.PaymentID:
		return "set TransactionID only to the id that the payment's webhook carries: under another, it is credited twice"
	case row.Fee != nil && (l.protocol.Books.Fee == nil || *row.Fee != m.Fee):
		return "read the fee, never compute it, and leave it nil if the row has none"
	case row.At.Sub(m.At).Abs() > time.Second:
		return "give the row's own time, in its zone"
	default:
		return ""
	}
}

func checkLedgerPages(l ledger) {
	const remedy = "follow every page and every day, and give a Tail only if new rows are sure to follow it"
	for _, readings := range l.eachReading() {
		if readings&^(simulator.NewestFirst|simulator.LastCursorIsNull) != 0 {
			continue
		}
		l.sim.SetBooks(simulator.BookOptions{Readings: readings, PageSize: 7, EmptyPages: true})
		l.from = l.now().Add(time.Second)
		var tail string
		for _, pause := range []time.Duration{0, 0, 24 * time.Hour} {
			var ids []string
			for i := range 25 {
				ids = append(ids, must(l.sim.Movement(l.paid().ID)).ID)
				if i == 12 {
					l.seconds.Add(int64(pause.Seconds()))
				}
			}
			var rows map[rowKey]paytype.LedgerRow
			rows, tail = l.rows(tail)
			for _, id := range ids {
				if _, listed := rows[rowKey{id: id}]; !listed {
					l.faultf(remedy, "ReadLedger skipped the row %q, under the readings %#b", id, readings)
				}
			}
		}
	}
}

func checkLedgerErrors(l ledger) {
	const remedy = "fail as FetchStatus does: a period that was not read must never look empty"
	l.paid()
	l.sim.SetBooks(simulator.BookOptions{NoPermission: true})
	if _, err := l.page(l.ctx, ""); !errors.Is(err, paytype.ErrCredentials) {
		l.faultf("return paytype.ErrCredentials, saying which access the key lacks", "ReadLedger gave the error %v for a key that may not read it", err)
	}
	l.sim.SetBooks(simulator.BookOptions{})
	l.sim.SetFaults(simulator.Faults{RateLimited: true})
	if _, err := l.page(l.ctx, ""); !rateLimited(err) {
		l.faultf(remedy, "ReadLedger gave the error %v for a 429", err)
	}
	l.sim.SetFaults(simulator.Faults{})
	for _, body := range []string{"", "{}", "null", `{"error":"internal error"}`, "<html>Maintenance</html>"} {
		l.api.answerStatusCalls(fixedAnswer(http.StatusOK, body))
		if _, err := l.page(l.ctx, ""); !unavailable(err) {
			l.faultf(remedy, "ReadLedger gave the error %v for HTTP 200 with the body %q", err, body)
		}
	}
	l.returnsWhenCancelled("ReadLedger", l.api.answerStatusCalls, func(ctx context.Context) { _, _ = l.page(ctx, "") })
}

func rateLimited(err error) bool {
	_, limited := errors.AsType[*paytype.RateLimitError](err)
	return limited
}

func checkLedgerHint(l ledger) {
	hinter, ok := l.provider.(paytype.LedgerHinter)
	if !ok {
		return
	}
	read := func(r *paytype.Request) (id string, err error) {
		err = l.guard("ReadLedgerHint", func() (err error) { id, err = hinter.ReadLedgerHint(r); return err })
		return id, err
	}
	m := must(l.sim.PayAtCounter(price, paytype.Payer{}))
	hint := l.sim.Request(must(l.sim.LedgerHint(m.PaymentID)))
	if v := l.receive(hint); !v.accepted() || !errors.Is(v.parseErr, paytype.ErrNotPayment) {
		l.faultf("accept it in Verify, and return paytype.ErrNotPayment from ParseTransactionID: it may repeat a checkout under another id",
			"a ledger hint gave the errors %v and %v", v.verifyErr, v.parseErr)
	}
	if id, err := read(hint); id != m.ID || err != nil {
		l.faultf("return the ID that ReadLedger gives the row", "ReadLedgerHint gave %q (error: %v) for the row %q", id, err, m.ID)
	}
	if id, err := read(l.paidRequest()); !errors.Is(err, paytype.ErrNotPayment) {
		l.faultf("return paytype.ErrNotPayment for any other webhook", "ReadLedgerHint gave %q (error: %v) for a checkout's webhook", id, err)
	}
}
