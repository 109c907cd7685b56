//go:build unix

package app

import (
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paypage"
)

// serveLinks mounts the buyer's page, and the shop's own routes to make a link and to cancel its order.
func serveLinks(mux *http.ServeMux, client *sdk.Client) error {
	page, err := paypage.New(client, paypage.Config{})
	if err != nil {
		return err
	}
	mux.Handle("/pay/", page)
	mux.HandleFunc("POST /link", func(w http.ResponseWriter, r *http.Request) {
		var request sdk.LinkRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if link, err := client.CreateLink(r.Context(), request); err != nil {
			failLinkCall(w, err)
		} else {
			_, _ = io.WriteString(w, link.URL)
		}
	})
	// It waits for a part to be known, though not for its credit, which the cancelling then races.
	mux.HandleFunc("POST /cancel", func(w http.ResponseWriter, r *http.Request) {
		var order sdk.OrderRef
		if err := json.NewDecoder(r.Body).Decode(&order); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if status, err := client.OrderStatus(r.Context(), order); err != nil {
			failLinkCall(w, err)
		} else if status.Remaining == status.Due {
			http.Error(w, "no part has come yet", http.StatusBadGateway)
		} else if err := client.Cancel(r.Context(), order); err != nil {
			failLinkCall(w, err)
		}
	})
	return nil
}

func failLinkCall(w http.ResponseWriter, err error) {
	for _, final := range []error{sdk.ErrInvalid, sdk.ErrAlreadyPaid, sdk.ErrWithdrawn, sdk.ErrDeclarationConflict, sdk.ErrUnknownOrder} {
		if errors.Is(err, final) {
			slog.Error("call about a link refused", "error", err)
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
	}
	// Not 503, which faults of Postgres take as the sign of their effect.
	http.Error(w, err.Error(), http.StatusBadGateway)
}
