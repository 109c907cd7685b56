package paypage

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/internal/amounts"
)

const largestForm = 64 << 10

// payerInput is the input for one field of a payer.
type payerInput struct{ Name, Type, Autocomplete string }

var payerInputs = map[string]payerInput{
	"Payer.FirstName": {"first_name", "text", "given-name"},
	"Payer.LastName":  {"last_name", "text", "family-name"},
	"Payer.Email":     {"email", "email", "email"},
	"Payer.Phone":     {"phone", "tel", "tel"},
}

// pay sends the buyer to a provider. It needs no cookie: whoever has the link may pay it.
func (v *visit) pay() {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, largestForm)
	form := v.r.PostFormValue
	if form("account") == "" && form("remaining") == "" {
		// Some providers send the buyer back with a POST of their own.
		v.redirect(v.address())
		return
	}
	if !v.load() {
		return
	}
	i := slices.IndexFunc(v.Ways, func(w sdk.Way) bool { return w.Account == form("account") })
	switch {
	case len(v.Ways) == 0:
		v.redirect(v.address())
	case form("remaining") != "" && form("remaining") != v.Link.Remaining.Decimal():
		v.r.PostForm.Del("amount")
		v.show(http.StatusConflict, page{State: stateChoose, Problem: v.Say("problem.stale")})
	case i < 0:
		v.show(http.StatusUnprocessableEntity, page{State: stateChoose, Problem: v.Say("problem.account"), Wrong: "account"})
	default:
		v.payThrough(v.Ways[i])
	}
}

func (v *visit) payThrough(way sdk.Way) {
	amount, problem := v.amount()
	if problem != "" {
		v.show(http.StatusUnprocessableEntity, page{State: stateChoose, Problem: problem, Wrong: "amount"})
		return
	}
	given := func(field string) string {
		if !slices.Contains(way.PayerFields, field) {
			return ""
		}
		return strings.TrimSpace(v.r.PostFormValue(payerInputs[field].Name))
	}
	if len(way.PayerFields) > 0 && !v.r.PostForm.Has(payerInputs[way.PayerFields[0]].Name) {
		v.show(http.StatusOK, page{State: statePayer, Chosen: way, Attempt: sdk.Attempt{Amount: amount}})
		return
	}
	link, err := v.client.PayLink(v.r.Context(), v.token, sdk.LinkPayment{
		Account: way.Account, Amount: amount, ShopName: v.shop().Name, Language: v.Lang,
		Payer: sdk.Buyer{FirstName: given("Payer.FirstName"), LastName: given("Payer.LastName"), Email: given("Payer.Email"), Phone: given("Payer.Phone")},
	})
	switch {
	case err != nil:
		v.explain(err, way, amount)
	case len(link.QRCode) > 0:
		v.redirect(v.address("scan", link.Reference))
	default:
		v.redirect(link.URL)
	}
}

// amount returns the sum to pay, or what is wrong with it. The price never comes from the browser.
func (v *visit) amount() (sdk.Money, string) {
	typed, remaining := v.r.PostFormValue("amount"), v.Link.Remaining
	if v.Link.MinimumPart.Minor == 0 || !v.r.PostForm.Has("amount") {
		return remaining, ""
	}
	switch amount, ok := amounts.Parse(typed, remaining.Currency); {
	case !ok:
		return amount, v.Say("problem.amount", v.Number(v.Least))
	case amount.Minor < v.Least.Minor:
		return amount, v.Say("problem.least", v.Money(v.Least))
	case amount.Minor > remaining.Minor:
		return amount, v.Say("problem.most", v.Money(remaining))
	default:
		return amount, ""
	}
}

// explain never shows the error itself, which is for the shop.
func (v *visit) explain(err error, way sdk.Way, amount sdk.Money) {
	field, _ := errors.AsType[*sdk.FieldError](err)
	field = cmp.Or(field, &sdk.FieldError{})
	input, aboutPayer := payerInputs[field.Field]
	switch {
	case errors.Is(err, sdk.ErrAlreadyPaid), errors.Is(err, sdk.ErrWithdrawn):
		v.redirect(v.address())
	case errors.Is(err, sdk.ErrTooManyAttempts):
		v.show(http.StatusTooManyRequests, page{State: stateChoose, Problem: v.Say("problem.too_many", way.Label)})
	case aboutPayer:
		v.show(http.StatusUnprocessableEntity, page{
			State: statePayer, Chosen: way, Attempt: sdk.Attempt{Amount: amount}, Problem: v.Say("problem." + input.Name), Wrong: input.Name,
		})
	case field.Field == "Amount":
		v.show(http.StatusUnprocessableEntity, page{State: stateChoose, Problem: v.amountLimit(field.Limit, way), Wrong: "amount"})
	default:
		v.log(err)
		// Not 502, whose page some proxies replace with their own.
		v.show(http.StatusServiceUnavailable, page{State: stateChoose, Problem: v.Say("problem.provider", way.Label)})
	}
}

// limitOfAmount is how the SDK and the adapter kit word a bound.
var limitOfAmount = regexp.MustCompile(`(least|most|leave) ([0-9.]+) ([A-Z]{3})`)

func (v *visit) amountLimit(limit string, way sdk.Way) string {
	if parts := limitOfAmount.FindStringSubmatch(limit); parts != nil {
		if bound, err := sdk.ParseMoney(parts[2], parts[3]); err == nil {
			return v.Say("limit."+parts[1], v.Money(bound), way.Label)
		}
	}
	return v.Say("limit.other", way.Label)
}
