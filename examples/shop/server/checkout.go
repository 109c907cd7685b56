package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/payonce/payonce/examples/shop/internal/shop"
	"github.com/payonce/payonce/sdk"
)

// providerTimeout is how long a request waits for a provider. A payment that is
// created later is not wasted: the next try gets its link.
const providerTimeout = 12 * time.Second

var errNoPublicURL = errors.New("PUBLIC_URL is not set, so the shop cannot start a payment")

// purchase is an order, and how its buyer wants to pay.
type purchase struct {
	Account   string `json:"account"`
	Reference string `json:"reference"`
	Amount    int64  `json:"amount"`
	Currency  string `json:"currency"`
	Payer     payer  `json:"payer"`
}

type payer struct {
	FirstName string `json:"first_name"`
	LastName  string `json:"last_name"`
	Email     string `json:"email"`
	Phone     string `json:"phone"`
}

// till starts, checks and cancels payments. It knows no provider.
type till struct {
	*shop.Shop
	publicURL string
}

// start gives out a link only once its order is saved. If saving fails, the next
// try gets the same link.
func (t till) start(ctx context.Context, p purchase) (sdk.Link, error) {
	if t.publicURL == "" {
		return sdk.Link{}, errNoPublicURL
	}
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	amount := sdk.Money{Minor: p.Amount, Currency: p.Currency}
	link, err := t.Payments.Start(ctx, sdk.Checkout{
		Account: p.Account, Reference: p.Reference, Amount: amount, Payer: sdk.Buyer(p.Payer),
		ShopName: shopName, Description: description, ReturnURL: t.publicURL + returnPath(p.Reference),
	})
	if err != nil {
		return sdk.Link{}, err
	}
	return link, t.save(ctx, p.Reference, amount)
}

func (t till) save(ctx context.Context, reference string, amount sdk.Money) error {
	_, err := t.DB.ExecContext(ctx, `
		INSERT INTO public.shop_orders (reference, amount, currency) VALUES ($1, $2, $3)
		ON CONFLICT (reference) DO UPDATE SET amount = excluded.amount, currency = excluded.currency`, reference, amount.Minor, amount.Currency)
	return err
}

// returnPath has the order in its path, because some providers add a query.
func returnPath(reference string) string { return "/return/" + url.PathEscape(reference) }

func (t till) check(r *http.Request) (sdk.OrderStatus, error) {
	ctx, cancel := context.WithTimeout(r.Context(), providerTimeout)
	defer cancel()
	return t.Payments.CheckOrder(ctx, sdk.OrderRef{Reference: r.PathValue("reference")})
}

func (t till) postCheckout(w http.ResponseWriter, r *http.Request) {
	p, err := readJSON[purchase](w, r)
	if err != nil {
		http.Error(w, "cannot read the order: "+err.Error(), http.StatusBadRequest)
		return
	}
	link, err := t.start(r.Context(), p)
	if err != nil {
		refuse(w, err)
		return
	}
	writeJSON(w, http.StatusCreated, map[string]string{"url": link.URL})
}

func (t till) getOrder(w http.ResponseWriter, r *http.Request) {
	order, err := t.check(r)
	if err != nil {
		refuse(w, err)
		return
	}
	statusCode := http.StatusOK
	if order.State == sdk.OrderUnknown {
		statusCode = http.StatusNotFound
	}
	writeJSON(w, statusCode, map[string]string{"state": string(order.State)})
}

func (t till) deleteOrder(w http.ResponseWriter, r *http.Request) {
	if err := t.Payments.Cancel(r.Context(), sdk.OrderRef{Reference: r.PathValue("reference")}); err != nil {
		refuse(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func refuse(w http.ResponseWriter, err error) {
	statusCode, cause := explain(err)
	http.Error(w, cause, statusCode)
}

// explain says what a caller can do about an error.
func explain(err error) (statusCode int, cause string) {
	switch {
	case errors.Is(err, sdk.ErrInvalid), errors.Is(err, sdk.ErrUnknownAccount), errors.Is(err, sdk.ErrUnsupported):
		return http.StatusBadRequest, err.Error()
	case errors.Is(err, sdk.ErrUnknownOrder):
		return http.StatusNotFound, err.Error()
	case errors.Is(err, sdk.ErrAlreadyPaid), errors.Is(err, sdk.ErrWithdrawn):
		return http.StatusConflict, err.Error()
	}
	slog.Error("cannot serve an order", "error", err)
	switch {
	case errors.Is(err, sdk.ErrRefused), errors.Is(err, sdk.ErrCredentials), errors.Is(err, sdk.ErrUnavailable):
		return http.StatusBadGateway, err.Error()
	case errors.Is(err, errNoPublicURL), errors.Is(err, sdk.ErrWorkerOutdated):
		return http.StatusServiceUnavailable, err.Error()
	default:
		return http.StatusServiceUnavailable, "the database is unavailable"
	}
}

func writeJSON(w http.ResponseWriter, statusCode int, body map[string]string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(statusCode)
	_ = json.NewEncoder(w).Encode(body) // a caller that left needs no answer
}
