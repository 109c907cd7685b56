package adapters

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/payonce/payonce/internal/weburl"
	"github.com/payonce/payonce/sdk/paytype"
)

// CreationLimits are the limits that most aggregators put on a new payment. A
// zero number or an empty list sets no limit.
type CreationLimits struct {
	// Currencies are the ISO 4217 codes that the account takes.
	Currencies []string

	// MinAmount and MaxAmount are in major units of any currency, so set them only
	// for the currencies that the aggregator states them in.
	MinAmount, MaxAmount int64

	// WholeAmounts refuses cents, in a currency that has them.
	WholeAmounts bool

	// MaxURLLength is in characters.
	MaxURLLength int

	// NeedsWebhookURL refuses a request without one.
	NeedsWebhookURL bool

	// OptionalReturnURL lets ReturnURL and CancelURL be empty, and AppReturnURL lets
	// them have a mobile app's own scheme.
	OptionalReturnURL, AppReturnURL bool

	// TakesMethod lets a request ask for a way to pay.
	TakesMethod bool
}

// Check returns a [*paytype.FieldError] for the first limit that r breaks. It also
// wants a positive amount, and URLs that are https or on loopback.
func (l CreationLimits) Check(r paytype.CreationRequest) error {
	if l.NeedsWebhookURL && r.WebhookURL == "" {
		return &paytype.FieldError{Field: "WebhookURL", Limit: "is required by this provider: configure the app's public URL"}
	}
	if r.Method != "" && !l.TakesMethod {
		return &paytype.FieldError{Field: "Method", Limit: "must be left out, since this provider offers no choice"}
	}
	err := cmp.Or(l.checkAmount(r.Amount), l.checkReturn("ReturnURL", r.ReturnURL), l.checkReturn("CancelURL", r.CancelURL))
	if err == nil && r.WebhookURL != "" {
		return l.checkURL("WebhookURL", r.WebhookURL)
	}
	return err
}

func (l CreationLimits) checkAmount(amount paytype.Money) error {
	unit, err := paytype.ParseMoney("1", amount.Currency)
	var limit string
	switch {
	case len(l.Currencies) > 0 && !slices.Contains(l.Currencies, amount.Currency):
		limit = "must be in " + strings.Join(l.Currencies, " or ")
	case err != nil || unit.Currency != amount.Currency:
		limit = "must have an ISO 4217 currency, such as XOF"
	case l.MinAmount > 0 && amount.Minor < l.MinAmount*unit.Minor:
		limit = fmt.Sprintf("must be at least %d %s", l.MinAmount, amount.Currency)
	case amount.Minor <= 0:
		limit = "must be more than zero"
	case l.MaxAmount > 0 && amount.Minor > l.MaxAmount*unit.Minor:
		limit = fmt.Sprintf("must be at most %d %s", l.MaxAmount, amount.Currency)
	case l.WholeAmounts && amount.Minor%unit.Minor != 0:
		limit = "must be a whole number of " + amount.Currency
	default:
		return nil
	}
	return &paytype.FieldError{Field: "Amount", Limit: limit}
}

func (l CreationLimits) checkReturn(field, address string) error {
	switch app := weburl.App(address); {
	case address == "" && l.OptionalReturnURL:
		return nil
	case address == "":
		return &paytype.FieldError{Field: field, Limit: "is required by this provider"}
	case app && l.AppReturnURL:
		return l.checkLength(field, address)
	case app:
		return &paytype.FieldError{Field: field, Limit: "must be an https URL at this provider: give a page that opens the app"}
	default:
		return l.checkURL(field, address)
	}
}

func (l CreationLimits) checkURL(field, address string) error {
	if !weburl.Secure(address) {
		return &paytype.FieldError{Field: field, Limit: "must be a whole https URL, or an http one on a loopback host"}
	}
	return l.checkLength(field, address)
}

func (l CreationLimits) checkLength(field, address string) error {
	if l.MaxURLLength > 0 && utf8.RuneCountInString(address) > l.MaxURLLength {
		return &paytype.FieldError{Field: field, Limit: "must have at most " + strconv.Itoa(l.MaxURLLength) + " characters"}
	}
	return nil
}

// Truncate cuts text that is only for display to a number of characters.
func Truncate(text string, characters int) string { return fmt.Sprintf("%.*s", characters, text) }

// IsCFA reports whether a currency is one of the two CFA francs, in which
// aggregators of the region state their limits.
func IsCFA(currency string) bool { return currency == "XOF" || currency == "XAF" }

// WholeUnits returns an amount's major units as a JSON integer, for an amount
// that passed [CreationLimits.WholeAmounts].
func WholeUnits(amount paytype.Money) json.Number {
	whole, _, _ := strings.Cut(amount.Decimal(), ".")
	return json.Number(whole)
}

// PostJSON returns the call that posts body to path.
func PostJSON[Body any](path string, body Body) (Call, error) {
	encoded, err := json.Marshal(body)
	return Call{Method: http.MethodPost, Path: path, Header: http.Header{"Content-Type": {"application/json"}}, Body: encoded}, err
}

// Refused returns the [paytype.ErrRefused] that quotes an aggregator's code and
// reasons. Return it from the function given to [Client.Do], which hides secrets.
func Refused(aggregator string, reasons ...Value) error {
	var texts []string
	for _, reason := range reasons {
		if text := reason.scalar(); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return fmt.Errorf("%w: %s answered %.400q", paytype.ErrRefused, aggregator, strings.Join(texts, ": "))
}

// Link reads a URL to which a buyer can be sent: https, or http on loopback.
// Anything else is empty.
func (v Value) Link() string {
	if link := v.Text(); weburl.Secure(link) {
		return link
	}
	return ""
}
