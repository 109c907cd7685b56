package adaptertest

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// failsWith checks the error of each kind of status call.
func (b *bench) failsWith(q paytype.StatusQuery, situation, remedy string, right func(error) bool) {
	if got := b.fetch(q); !right(got.err) {
		b.faultf(remedy, "FetchStatus gave %v %s", got, situation)
	}
	if listed, err := b.list(b.ctx, q); !right(err) && !errors.Is(err, paytype.ErrUnsupported) {
		b.faultf(remedy, "ListTransactions gave %d transactions (error: %v) %s", len(listed), err, situation)
	}
}

// failsUnder applies faults before the adapter has logged in, and again after.
func (b *bench) failsUnder(situations []situation, remedy string, right func(error) bool) {
	p := b.paid()
	for range 2 {
		for _, s := range situations {
			b.sim.SetFaults(s.faults)
			b.failsWith(byID(p), s.name, remedy, right)
		}
		b.sim.SetFaults(simulator.Faults{})
		if got := b.fetch(byID(p)); got.err != nil {
			b.faultf("remember no failure: the SDK decides when to call again", "FetchStatus gave %v from an API that had recovered", got)
		}
	}
}

type situation struct {
	name   string
	faults simulator.Faults
}

func checkRateLimit(b *bench) {
	const pause = 37 * time.Second
	b.failsUnder([]situation{{"for a 429 with Retry-After: 37", simulator.Faults{RateLimited: true, RetryAfter: pause}}},
		"return a *paytype.RateLimitError with that delay, and do not wait (adapters.Client does so)",
		func(err error) bool {
			limit, ok := errors.AsType[*paytype.RateLimitError](err)
			return ok && limit.RetryAfter == pause
		})
}

func checkCredentials(b *bench) {
	if c := b.sim.Credentials(); c.APIKey == "" && c.APISecret == "" {
		b.sim.SetFaults(simulator.Faults{RefuseCredentials: true})
		if b.fetch(byID(b.paid())).err == nil {
			return // the API takes no credentials
		}
	}
	b.failsUnder([]situation{{"when its keys were refused", simulator.Faults{RefuseCredentials: true}}},
		"return paytype.ErrCredentials, saying what the operator must fix",
		func(err error) bool { return errors.Is(err, paytype.ErrCredentials) })
}

const remedyUnavailable = "return paytype.ErrUnavailable for any answer that is not recognised, whatever its HTTP status"

func checkUnavailable(b *bench) {
	b.failsUnder([]situation{
		{"for a 503 page", simulator.Faults{Down: true}},
		{"for a cut connection", simulator.Faults{Disconnect: true}},
	}, remedyUnavailable, unavailable)
}

// unknownPayment is well-formed, but not in the ledger.
func (b *bench) unknownPayment() simulator.Payment {
	p := simulator.Payment{Order: b.order(), Status: paytype.StatusPending, CreatedAt: b.now()}
	p.ID, p.WireAmount = b.protocol.NewID(p.Order, p.CreatedAt), p.Amount.Decimal()
	b.protocol.Open(&p)
	return p
}

func checkNotFound(b *bench) {
	p := b.unknownPayment()
	queries := []paytype.StatusQuery{byID(p)}
	if b.protocol.FindsByReference {
		queries = append(queries, byReference(p))
	}
	for _, q := range queries {
		if got := b.fetch(q); got.err == nil || !errors.Is(got.err, paytype.ErrNotFound) && !b.protocol.NeverSaysNotFound {
			b.faultf("return paytype.ErrNotFound when the aggregator says that it has no such payment", "FetchStatus gave %v for the unknown payment %+v", got, q.Ref)
		}
	}
}

var errorBodies = []string{"", "{}", "null", `{"error":"internal error"}`, "<html>Maintenance</html>", `{"status":"SUCC`}

func checkErrorBodies(b *bench) {
	p := b.paid()
	for _, answer := range []func(http.HandlerFunc){b.api.answerAll, b.api.answerStatusCalls} {
		for _, body := range errorBodies {
			answer(fixedAnswer(http.StatusOK, body))
			b.failsWith(byID(p), "for HTTP 200 with the body "+strconv.Quote(body), remedyUnavailable, unavailable)
		}
	}

	b.api.answerStatusCalls(func(w http.ResponseWriter, r *http.Request) { replay(w, b.api.record(r), http.StatusOK) })
	const remedy = "read the body before trusting the HTTP status, and return an error unless it is about the payment"
	if got := b.fetch(byID(b.unknownPayment())); got.err == nil {
		b.faultf(remedy, "FetchStatus gave %v for the aggregator's \"not found\" under HTTP 200", got)
	}
	b.sim.SetFaults(simulator.Faults{RefuseCredentials: true})
	if got := b.fetch(byID(p)); got.err == nil && !got.succeeded() || errors.Is(got.err, paytype.ErrNotFound) {
		b.faultf(remedy, "FetchStatus gave %v for the aggregator's refusal of its keys under HTTP 200", got)
	}
}

func checkLogin(b *bench) {
	p := b.paid()
	if b.fetch(byID(p)).err != nil {
		return // checkSameID reports it
	}
	b.sim.RevokeTokens()
	if got := b.fetch(byID(p)); got.err != nil {
		b.faultf("log in again and repeat the call (adapters.Client.DoWithToken does so)", "FetchStatus gave %v after its access token was revoked", got)
	}
}

func checkContext(b *bench) {
	q := byID(b.paid())
	fetch := func(ctx context.Context) { b.fetchUntil(ctx, q) }
	b.returnsWhenCancelled("FetchStatus", b.api.answerAll, fetch)
	b.returnsWhenCancelled("FetchStatus", b.api.answerStatusCalls, fetch)
	b.returnsWhenCancelled("ListTransactions", b.api.answerStatusCalls, func(ctx context.Context) { _, _ = b.list(ctx, q) })
}

// returnsWhenCancelled ends the call's context once the API has it and hangs.
func (b *bench) returnsWhenCancelled(method string, answer func(http.HandlerFunc), call func(context.Context)) {
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	released := make(chan struct{})
	answer(func(w http.ResponseWriter, r *http.Request) {
		cancel()
		<-released
		b.api.real.ServeHTTP(w, r)
	})
	defer close(released)

	returned := make(chan struct{})
	go func() {
		defer close(returned)
		call(ctx)
	}()
	select {
	case <-returned:
		return
	case <-ctx.Done():
	}
	select {
	case <-returned:
	case <-time.After(b.options.Grace):
		b.faultf("pass the context to every call and wait in "+method, "%s was still running %v after its context ended", method, b.options.Grace)
	}
}
