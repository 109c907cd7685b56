//go:build unix

package checker_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/tools/faults/checker"
	"github.com/payonce/payonce/tools/faults/traffic"
	"github.com/payonce/payonce/wave/wavetest"
)

// naiveReceiver credits whatever says that it was paid, and never polls.
func naiveReceiver(db *pgxpool.Pool, sims []*simulator.Simulator) http.Handler {
	mux := http.NewServeMux()
	for _, ignored := range []string{"/checkout", "/refund", "/refund/record", "/cancel"} {
		mux.HandleFunc(ignored, func(http.ResponseWriter, *http.Request) {})
	}
	start := func(w http.ResponseWriter, r *http.Request, order sdk.Checkout) string {
		i := slices.IndexFunc(sims, func(s *simulator.Simulator) bool { return s.Protocol().Name == order.Account })
		created, err := sims[i].Provider().(paytype.Creator).CreatePayment(r.Context(), paytype.CreationRequest{
			Reference: order.Reference, Amount: order.Amount, ReturnURL: "https://shop.example", CancelURL: "https://shop.example",
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
		return created.URL
	}
	mux.HandleFunc("/start", func(w http.ResponseWriter, r *http.Request) {
		var order sdk.Checkout
		_ = json.NewDecoder(r.Body).Decode(&order) // the adapter refuses an empty one
		fmt.Fprint(w, start(w, r, order))
	})
	mux.HandleFunc("/link", func(w http.ResponseWriter, r *http.Request) {
		var link sdk.LinkRequest
		_ = json.NewDecoder(r.Body).Decode(&link) // an empty one has no page
		fmt.Fprint(w, "/pay/", link.Reference)
	})
	mux.HandleFunc("/pay/{order}", func(w http.ResponseWriter, r *http.Request) {
		amount, _ := sdk.ParseMoney(r.FormValue("amount"), "XOF") // the adapter refuses zero
		http.Redirect(w, r, start(w, r, sdk.Checkout{Account: r.FormValue("account"), Reference: r.PathValue("order"), Amount: amount}), http.StatusSeeOther)
	})
	mux.HandleFunc("/webhooks/{account}", func(w http.ResponseWriter, r *http.Request) {
		var event struct {
			Type string
			Data struct {
				ID, Amount, Currency string
				Reference            string `json:"client_reference"`
			}
		}
		err := json.NewDecoder(r.Body).Decode(&event)
		if p := event.Data; err == nil && event.Type == "checkout.session.completed" {
			_, err = db.Exec(r.Context(), `INSERT INTO credits VALUES ($1, $2, $3, $4, $5, $6)`,
				rand.Text(), r.PathValue("account"), p.ID, p.Reference, p.Amount, p.Currency)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return mux
}

func TestANaiveReceiverFails(t *testing.T) {
	db := newDatabase(t)
	var sims []*simulator.Simulator
	for _, protocol := range []simulator.Protocol{wavetest.Signed(), wavetest.Bearer()} {
		sim, err := simulator.Start(protocol, simulator.Options{})
		require.NoError(t, err)
		defer sim.Close()
		sims = append(sims, sim)
	}
	receiver := httptest.NewServer(naiveReceiver(db, sims))
	defer receiver.Close()

	flow := traffic.New(traffic.Config{Seed: 1, Simulators: sims, Receivers: []string{receiver.URL}, Payments: 500, PerSecond: 1000})
	now := make(chan struct{})
	close(now)
	require.NoError(t, flow.Run(t.Context(), now))

	ledger, answers := flow.Evidence()
	c, err := checker.New(t.Context(), db, ledger, answers)
	require.NoError(t, err)
	report, err := c.Check(t.Context(), nil, nil)
	require.NoError(t, err)

	assert.GreaterOrEqual(t, report.Paid, 500)
	assert.Subset(t, report.Broken(), []string{"lost", "doubled", "refund asked and not made", "credited but unpaid", "forged webhook accepted", "200 without audit row",
		"wrong remainder"})
	assert.NotContains(t, report.Broken(), "authentic webhook refused", "the receiver is naive, not out of order")
}
