package adaptertest

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// The rules here show the adapter things that look like a success and are not.
// They make them from the simulator's own messages, so they need no help from it.

// takesForSuccess reports whether the SDK would credit on w alone, were it authentic.
func (b *bench) takesForSuccess(w simulator.Webhook) bool {
	v := b.receive(b.sim.Request(b.sim.Sign(w)))
	return v.believed() && v.outcome.Status == paytype.StatusSucceeded
}

// eventType finds an event's type in JSON or a form. A field named "type" may be
// a means of payment, so it counts only with a dotted value, such as "charge.paid".
var eventType = regexp.MustCompile(`(?i)(?:^|["&])(?:(?:event(?:_?type|_?name)?|topic)(?:"\s*:\s*"|=)([a-z][\w.-]*)|type(?:"\s*:\s*"|=)([a-z]\w*\.[\w.]+))`)

func checkOtherEvents(b *bench) {
	const remedy = "list the event types that announce a payment, and return paytype.ErrNotPayment for any other"
	p := b.paid()
	w := b.webhook(p)
	if b.protocol.OtherEvents != nil {
		for _, other := range b.protocol.OtherEvents(p, b.sim.Credentials()) {
			if other.Method == "" {
				other.Method = w.Method
			}
			if !b.receive(b.sim.Request(b.sim.Sign(other))).accepted() {
				b.faultf("accept the aggregator's own webhooks, and return paytype.ErrNotPayment from the parsers", "Verify refused the true event %.200q", other.Body)
			} else if b.takesForSuccess(other) {
				b.faultf(remedy, "ReadOutcome took %.200q for a success", other.Body)
			}
		}
	}

	match := eventType.FindSubmatch(w.Body)
	// What another payment's webhook does not share is an event's id, not its type.
	if match == nil || !bytes.Contains(b.webhook(b.paid()).Body, match[0]) {
		return
	}
	paid := string(match[1]) + string(match[2])
	ending := paid[strings.LastIndexAny(paid, "._")+1:]
	for _, name := range []string{"payout." + ending, "refund." + ending, paid + ".reversed"} {
		other := w
		other.Body = bytes.ReplaceAll(w.Body, []byte(paid), []byte(name))
		if b.takesForSuccess(other) {
			b.faultf(remedy, "ReadOutcome took an event of type %q for a success", name)
		}
	}
}

var word = regexp.MustCompile(`\b[A-Za-z_]+\b`)

// wordsOnlyIn returns the words of text that other lacks.
func wordsOnlyIn(text, other []byte) []string {
	shared := word.FindAllString(string(other), -1)
	return slices.DeleteFunc(word.FindAllString(string(text), -1), func(w string) bool { return slices.Contains(shared, w) })
}

// reversal is a message whose status word says that the money went back.
type reversal struct {
	status string
	body   []byte
}

// reversals compares a message about a paid payment with the same under an
// invented status word, and puts words for a reversal where the invented one stands.
func reversals(paid, unknown []byte) []reversal {
	statuses := []string{"reversed", "REVERSED", "Reversed", "refunded", "REFUNDED", "Refunded"}
	for _, success := range wordsOnlyIn(paid, unknown) {
		statuses = append(statuses, success+"_reversed")
	}
	invented := wordsOnlyIn(unknown, paid)
	if len(invented) == 0 {
		return nil // the status is a number
	}
	var made []reversal
	for _, status := range statuses {
		made = append(made, reversal{status, word.ReplaceAllFunc(unknown, func(w []byte) []byte {
			if slices.Contains(invented, string(w)) {
				return []byte(status)
			}
			return w
		})})
	}
	return made
}

func checkReversal(b *bench) {
	const remedy = "compare the whole status word, and report success only while the merchant has the money"
	p := b.paid()
	if w, err := b.sim.Webhook(p.ID, simulator.WebhookOptions{Status: simulator.StatusUnknown}); err == nil {
		for _, r := range reversals(b.webhook(p).Body, w.Body) {
			if w.Body = r.body; b.takesForSuccess(w) {
				b.faultf(remedy, "ReadOutcome took the status %q for a success", r.status)
			}
		}
	}

	b.fetch(byID(p))
	paid := b.api.lastAnswer()
	b.sim.SetFaults(simulator.Faults{UnknownStatus: true})
	b.fetch(byID(p))
	unknown := b.api.lastAnswer()
	for _, r := range reversals(paid.Body.Bytes(), unknown.Body.Bytes()) {
		b.api.answerStatusCalls(fixedAnswer(unknown.Code, string(r.body)))
		if b.fetch(byID(p)).succeeded() {
			b.faultf(remedy, "FetchStatus took the status %q for a success", r.status)
		}
	}
}

// Like XOF, the Guinean franc has no decimals, so the amount is written the same.
var (
	foreignPrice   = paytype.Money{Minor: price.Minor, Currency: "GNF"}
	namesItsFrancs = regexp.MustCompile(`(?i)\bGNF\b`)
)

// checkCurrency lets an adapter refuse another currency, but not rename it. It
// passes an aggregator that names none.
func checkCurrency(b *bench) {
	order := b.order()
	order.Amount = foreignPrice
	p := b.create(order, paytype.StatusSucceeded)
	keepsCurrency := func(source string, message []byte, got result) {
		if namesItsFrancs.Match(message) && got.succeeded() && got.Amount != nil && got.Amount.Currency != foreignPrice.Currency {
			b.faultf("report the currency that the aggregator names, never a constant or the query's", "%s gave %v for %v paid", source, got.Amount, foreignPrice)
		}
	}
	if w, err := b.sim.Webhook(p.ID, simulator.WebhookOptions{}); err == nil {
		v := b.receive(b.sim.Request(w))
		keepsCurrency("ReadOutcome", w.Body, result{v.outcome, v.outcomeErr})
	}
	q := byID(p)
	q.Amount = &price
	got := b.fetch(q)
	keepsCurrency("FetchStatus", b.api.lastAnswer().Body.Bytes(), got)
	listed, _ := b.list(b.ctx, q)
	for _, t := range listed {
		keepsCurrency("ListTransactions", b.api.lastAnswer().Body.Bytes(), result{t, nil})
	}
}

// respellings are other ids that a lenient aggregator may take for this one.
func respellings(id string) []string {
	return slices.DeleteFunc([]string{strings.ToUpper(id), strings.ToLower(id), id + " ", " " + id, "0" + id}, func(s string) bool { return s == id })
}

// namesTransaction reports whether an answer has the id as a value of its own. A
// short number may be there by chance.
func namesTransaction(answer, id string) bool {
	bare := regexp.MustCompile(`[:>]\s*` + regexp.QuoteMeta(id) + `\s*[,}<]`)
	return strings.Contains(answer, strconv.Quote(id)) || len(id) >= 6 && bare.MatchString(answer)
}

// checkOtherPayment looks for ways to get one payment's success under a second id.
func checkOtherPayment(b *bench) {
	paid, unpaid := b.paid(), b.create(b.order(), paytype.StatusPending)
	askAs := func(id string) result {
		q := byID(paid)
		q.TransactionID = id
		return b.fetch(q)
	}
	for _, id := range []string{paid.ID + "?x", paid.ID + "#x", paid.ID + "&x", "x/../" + paid.ID} {
		if got := askAs(id); got.succeeded() && got.TransactionID == id {
			b.faultf("escape the id in the call (adapters.Call.ID does so)", "FetchStatus reports %q as paid, which would credit %q twice", id, paid.ID)
		}
	}

	const remedy = "take the id from the answer, not from the query"
	b.fetch(byID(paid))
	// Where answers name no transaction, only the simulator can say which ids are one.
	if answer := b.api.lastAnswer(); namesTransaction(answer.Body.String(), paid.ID) {
		b.api.answerStatusCalls(func(w http.ResponseWriter, _ *http.Request) { replay(w, answer, answer.Code) })
		if got := b.fetch(byID(unpaid)); got.succeeded() && got.TransactionID != paid.ID {
			b.faultf(remedy, "FetchStatus gave %v for an answer about %q", got, paid.ID)
		}
	}
	for _, id := range respellings(paid.ID) {
		if got := askAs(id); got.succeeded() && got.TransactionID != paid.ID {
			b.faultf(remedy, "FetchStatus reports %q as paid, which would credit %q twice", got.TransactionID, paid.ID)
		}
	}
}
