//go:build unix

package app

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// What befalls a worker, once, while it refunds a payment whose transaction id names it.
const (
	KilledBeforeRefund Mishap = "K5"
	KilledAfterRefund  Mishap = "K6"
	KilledInOnRefund   Mishap = "K7"
	RefundAnswerLost   Mishap = "L6"
)

// serveRefunds takes an [sdk.RefundRequest] or an [sdk.RefundRecord].
func serveRefunds(mux *http.ServeMux, client *sdk.Client) {
	mux.Handle("POST /refund", refundRoute(client.Refund))
	mux.Handle("POST /refund/record", refundRoute(client.RecordRefund))
}

func refundRoute[Request sdk.RefundRequest | sdk.RefundRecord](refund func(context.Context, Request) (sdk.Refund, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		switch _, err := refund(r.Context(), request); {
		case errors.Is(err, sdk.ErrInvalid), errors.Is(err, sdk.ErrNotRefundable), errors.Is(err, sdk.ErrUnsupported):
			slog.Error("refund refused", "error", err)
			http.Error(w, err.Error(), http.StatusBadRequest)
		case err != nil:
			// The payment may not be claimed yet. Faults of Postgres take a 503 as the sign of their effect.
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	}
}

func (j Journal) takeBack(ctx context.Context, tx *sdk.Tx, r sdk.Refund) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO debits VALUES (?, ?, ?)`, r.Account, r.TransactionID, r.Amount.Minor)
	j.dieOn(KilledInOnRefund, r.TransactionID)
	return err
}

// refundTransport stands between the adapters and their providers.
type refundTransport struct {
	http.RoundTripper
	journal Journal
}

func (t refundTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(r.URL.Path, "/refund") {
		return t.RoundTripper.RoundTrip(r)
	}
	t.journal.dieOn(KilledBeforeRefund, r.URL.Path)
	response, err := t.RoundTripper.RoundTrip(r)
	if err != nil || response.StatusCode != http.StatusOK || response.ContentLength != 0 {
		return response, err
	}
	t.journal.dieOn(KilledAfterRefund, r.URL.Path)
	if t.journal.befalls(RefundAnswerLost, r.URL.Path) {
		return nil, errors.Join(errors.New("the answer was lost on purpose"), response.Body.Close())
	}
	return response, nil
}
