package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

func (a *api) addCheckouts() {
	route(a, huma.Operation{
		OperationID: "start-checkout", Method: http.MethodPost, Path: "/v1/checkouts", DefaultStatus: http.StatusCreated,
		Summary: "Get a link on which the buyer pays an order", Description: "Safe to repeat: while the link is good, it is returned again.",
	}, a.start)
	route(a, huma.Operation{
		OperationID: "declare", Method: http.MethodPost, Path: "/v1/declarations", DefaultStatus: http.StatusCreated,
		Summary: "Declare a payment that the shop created itself", Description: "Safe to repeat.",
	}, a.declare)
}

// amount is money in a request.
type amount struct {
	Minor    whole  `json:"minor" minimum:"1" maximum:"9007199254740991" doc:"In the currency's smallest unit. XOF has no decimals, so 5000 is 5,000 FCFA"`
	Currency string `json:"currency" example:"XOF"`
	Decimal  string `json:"decimal,omitempty" doc:"Lets an amount from an answer or an event be sent back. It must agree with minor"`
}

// Resolve implements [huma.ResolverWithPath].
func (a *amount) Resolve(_ huma.Context, path *huma.PathBuffer) []error {
	if decimal := a.money().Decimal(); a.Decimal != "" && a.Decimal != decimal {
		return []error{&huma.ErrorDetail{Location: path.With("decimal"), Message: "must be left out, or be " + decimal + " as minor says"}}
	}
	return nil
}

func (a amount) money() sdk.Money { return sdk.Money{Minor: int64(a.Minor), Currency: a.Currency} }

func (a *amount) orZero() sdk.Money {
	if a == nil {
		return sdk.Money{}
	}
	return a.money()
}

// whole also reads 5000.0, as languages that hold money in floats write it.
type whole int64

func (w *whole) UnmarshalJSON(number []byte) error {
	francs, err := sdk.ParseMoney(string(number), "XOF") // a currency without decimals
	if err != nil {
		return errors.New("must be a whole number")
	}
	*w = whole(francs.Minor)
	return nil
}

type checkout struct {
	Account     string `json:"account" example:"wave"`
	Reference   string `json:"reference" doc:"The shop's order number" example:"ORD-1042"`
	Amount      amount `json:"amount"`
	ReturnURL   string `json:"return_url,omitempty" doc:"Where the buyer goes after paying. Most providers require it, and some take an app's own scheme"`
	CancelURL   string `json:"cancel_url,omitempty" doc:"Where the buyer goes after giving up. By default, return_url"`
	ShopName    string `json:"shop_name,omitempty" doc:"Shown to the buyer"`
	Description string `json:"description,omitempty" doc:"Shown to the buyer"`
	Language    string `json:"language,omitempty" enum:"fr,en"`
	Method      string `json:"method,omitempty" doc:"The provider's code for a way to pay. By default the buyer chooses"`
	Payer       buyer  `json:"payer,omitzero" doc:"Some providers require it"`

	Total    *amount           `json:"total,omitempty" doc:"The order's price, where amount is a part of it. Give it with every part. Parts send payment.part_credited and order.paid, never payment.succeeded"`
	Metadata map[string]string `json:"metadata,omitempty" doc:"Comes back on the payment and in events: at most 20 keys of 40 characters, with values of 500. Kept for ever, so no secrets or personal data"`
}

// buyer converts to [sdk.Buyer].
type buyer struct {
	FirstName string `json:"first_name,omitempty"`
	LastName  string `json:"last_name,omitempty"`
	Email     string `json:"email,omitempty"`
	Phone     string `json:"phone,omitempty" example:"+2250700000000"`
}

type link struct {
	URL       string            `json:"url" doc:"Send the buyer here"`
	DeepLinks map[string]string `json:"deep_links,omitempty" doc:"Open the payment in a wallet's app, by the app's name"`
	QRCode    []byte            `json:"qr_code,omitempty" doc:"A PNG image to scan"`
	ExpiresAt time.Time         `json:"expires_at"`
}

func (a *api) start(ctx context.Context, caller merchant, in *struct{ Body checkout }) (link, error) {
	c := in.Body
	if err := a.owns(caller, c.Account); err != nil {
		return link{}, err
	}
	if err := checkAddressable(c.Reference); err != nil {
		return link{}, err
	}
	started, err := a.Client.Start(ctx, sdk.Checkout{
		Account: c.Account, Reference: c.Reference, Amount: c.Amount.money(), ReturnURL: c.ReturnURL, CancelURL: c.CancelURL,
		ShopName: c.ShopName, Description: c.Description, Language: c.Language, Method: c.Method, Payer: sdk.Buyer(c.Payer),
		Total: c.Total.orZero(), Metadata: c.Metadata,
	})
	return link{URL: started.URL, DeepLinks: started.DeepLinks, QRCode: started.QRCode, ExpiresAt: started.ExpiresAt.UTC()}, err
}

type declaration struct {
	Account       string            `json:"account"`
	Reference     string            `json:"reference" doc:"The shop's order number"`
	Amount        amount            `json:"amount"`
	TransactionID transactionID     `json:"transaction_id,omitzero" doc:"The provider's id. Leave it out only if there is none until someone pays"`
	Token         string            `json:"token,omitempty" doc:"The per-payment secret that some providers return"`
	Data          map[string]string `json:"data,omitempty" doc:"What else the provider's page says to declare. No secrets"`
	ExpiresAt     time.Time         `json:"expires_at,omitzero" doc:"By default, after payment_window"`
}

// transactionID tells an id that is null or empty from one that was left out.
type transactionID struct {
	text  string
	blank bool
}

func (transactionID) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Type: huma.TypeString} }

func (id *transactionID) UnmarshalJSON(value []byte) error {
	err := decodeText(value, &id.text)
	id.blank = id.text == ""
	return err
}

// givesNoID reports whether a payment has no id until someone pays it.
func givesNoID(account sdk.Account) bool {
	provider, describes := account.Provider.(paytype.Describer)
	return describes && provider.Describe().NoIDUntilPaid
}

type declared struct {
	Reference string `json:"reference"`
}

func (a *api) declare(ctx context.Context, caller merchant, in *struct{ Body declaration }) (declared, error) {
	d := in.Body
	if err := a.owns(caller, d.Account); err != nil {
		return declared{}, err
	}
	if err := checkAddressable(d.Reference); err != nil {
		return declared{}, err
	}
	// Without an id, any payment that names the reference is taken for the order's.
	if d.TransactionID.blank && !givesNoID(a.Accounts[d.Account]) {
		return declared{}, &paytype.FieldError{Field: "transaction_id", Limit: "must not be null or empty: give the id that the provider returned"}
	}
	return declared{d.Reference}, a.Client.Expect(ctx, sdk.Declaration{
		Account: d.Account, Reference: d.Reference, Amount: d.Amount.money(),
		TransactionID: d.TransactionID.text, Token: d.Token, Data: d.Data, ExpiresAt: d.ExpiresAt,
	})
}
