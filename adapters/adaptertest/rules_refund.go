package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// refunding runs a rule only on a [paytype.Refunder].
func refunding(check func(refunds)) func(*bench) {
	return func(b *bench) {
		switch refunder, ok := b.provider.(paytype.Refunder); {
		case !ok:
		case !b.protocol.Books.Refunds:
			b.faultf("serve Backend.Refund, and set Protocol.Books.Refunds", "the adapter has RefundPayment, and its simulator cannot refund")
		default:
			check(refunds{b, refunder})
		}
	}
}

// refunds is a bench whose adapter refunds.
type refunds struct {
	*bench
	refunder paytype.Refunder
}

func (r refunds) refund(ctx context.Context, p simulator.Payment) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := r.guard("RefundPayment", func() error {
		return r.refunder.RefundPayment(ctx, paytype.Ref{TransactionID: p.ID, Reference: p.Reference})
	})
	r.keepsSecrets("RefundPayment", fmt.Sprint(err))
	return err
}

// movedNothing reports whether the SDK takes err to mean that the call moved no money.
func movedNothing(err error) bool {
	return rateLimited(err) || isAny(err, paytype.ErrRefused, paytype.ErrNotFound, paytype.ErrUnsupported, paytype.ErrCredentials)
}

func checkRefundedOnce(r refunds) {
	p := r.paid()
	for _, call := range []string{"first", "second"} {
		if err := r.refund(r.ctx, p); err != nil || len(r.sim.Refunds(p.ID)) != 1 {
			r.faultf("return nil once the money has gone back, now or before", "the %s RefundPayment gave the error %v, and left %d refunds", call, err, len(r.sim.Refunds(p.ID)))
		}
	}
}

func checkRefundRefused(r refunds) {
	for _, readings := range []simulator.Readings{0, simulator.RefusalIs500} {
		r.sim.SetBooks(simulator.BookOptions{RefuseRefunds: true, Readings: readings})
		if err := r.refund(r.ctx, r.paid()); !errors.Is(err, paytype.ErrRefused) {
			r.faultf("return paytype.ErrRefused, with the reason, whatever the HTTP status", "RefundPayment gave the error %v for a refusal", err)
		}
	}
	if err := r.refund(r.ctx, r.unknownPayment()); !isAny(err, paytype.ErrNotFound, paytype.ErrRefused) {
		r.faultf("return paytype.ErrNotFound when the aggregator has no such payment", "RefundPayment gave the error %v for an unknown payment", err)
	}
	r.sim.SetFaults(simulator.Faults{RefuseCredentials: true})
	if err := r.refund(r.ctx, r.paid()); !errors.Is(err, paytype.ErrCredentials) {
		r.faultf("return paytype.ErrCredentials, saying what the operator must fix", "RefundPayment gave the error %v when its keys were refused", err)
	}
}

func checkRefundInDoubt(r refunds) {
	const remedy = "return paytype.ErrUnavailable unless the aggregator itself said yes or no: the call may have paid"
	p := r.paid()
	r.sim.LoseRefundAnswers(1)
	if err := r.refund(r.ctx, p); movedNothing(err) {
		r.faultf(remedy, "RefundPayment gave the error %q when the answer to a refund was lost", err)
	}
	for _, status := range []int{http.StatusOK, http.StatusBadRequest, http.StatusNotFound, http.StatusBadGateway} {
		for _, body := range []string{`{"error":"internal error"}`, "<html>Maintenance</html>"} {
			r.api.answerStatusCalls(fixedAnswer(status, body))
			if err := r.refund(r.ctx, p); err == nil || movedNothing(err) {
				r.faultf(remedy, "RefundPayment gave the error %v for HTTP %d with the body %q", err, status, body)
			}
		}
	}
	r.returnsWhenCancelled("RefundPayment", r.api.answerStatusCalls, func(ctx context.Context) { _ = r.refund(ctx, p) })
}
