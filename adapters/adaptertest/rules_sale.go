package adaptertest

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/payonce/payonce/sdk/paytype"
)

// The rules of this file find a sale that is lost, or a buyer who is misinformed, for no good reason.

// sells reports a fault unless the request leads to a link.
func (b *bench) sells(r paytype.CreationRequest, name, remedy string) {
	if err := b.checkCreation(r); err != nil {
		b.faultf(remedy, "CheckCreation gave %q for %s", err, name)
	} else if got := b.createPayment(b.ctx, r); got.err != nil {
		b.faultf(remedy, "CreatePayment gave %v for %s", got, name)
	}
}

func checkDisplayText(b *bench) {
	const remedy = "cut text that is only for display to the aggregator's length, by characters (adapters.Truncate does so)"
	var split atomic.Bool
	b.api.answerAll(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the API refuses a body that is cut short
		if hasSplitCharacter(string(body)) || hasSplitCharacter(r.URL.RawQuery) {
			split.Store(true)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		b.api.real.ServeHTTP(w, r)
	})
	defer b.api.answerAll(nil)
	// The SDK passes on up to 255 characters. A cut at any byte splits a character of one of these.
	for _, long := range []string{"L" + strings.Repeat("é", 254), strings.Repeat("é", 255)} {
		r := b.creationRequest()
		r.ShopName = long
		b.sells(r, "a long ShopName", remedy)
		r = b.creationRequest()
		r.Description = long
		b.sells(r, "a long Description", remedy)
	}
	if split.Load() {
		b.faultf(remedy, "CreatePayment cut a long ShopName or Description in the middle of a character")
	}
}

// hasSplitCharacter looks in JSON, XML or a form, whose encoder may have replaced the stray byte.
func hasSplitCharacter(text string) bool {
	if decoded, err := url.QueryUnescape(text); err == nil {
		text = decoded
	}
	return strings.ContainsRune(text, utf8.RuneError) || strings.Contains(strings.ToLower(text), `\ufffd`)
}

func checkPrefill(b *bench) {
	names := []string{"O", strings.Repeat("o", 255)}
	for _, field := range []struct {
		name string
		set  func(*paytype.Buyer, string)
		odd  []string
	}{
		{"Payer.Phone", func(p *paytype.Buyer, s string) { p.Phone = s }, []string{"07 00 00 00 00", "+2252720000000", "+22507", "+221770000000", "none"}},
		{"Payer.Email", func(p *paytype.Buyer, s string) { p.Email = s }, []string{"none"}},
		{"Payer.FirstName", func(p *paytype.Buyer, s string) { p.FirstName = s }, names},
		{"Payer.LastName", func(p *paytype.Buyer, s string) { p.LastName = s }, names},
	} {
		r := b.creationRequest()
		if field.set(&r.Payer, ""); b.checkCreation(r) != nil {
			continue // the aggregator requires it
		}
		for _, odd := range field.odd {
			r = b.creationRequest()
			field.set(&r.Payer, odd)
			b.sells(r, "the optional "+field.name+" "+strconv.Quote(odd), "leave out an optional detail that the aggregator might refuse")
		}
	}
}

// checkCurrencyLimits looks for one figure that bounds currencies of very different worth.
func checkCurrencyLimits(b *bench) {
	const ceiling = 1_000_000_000
	r, middle := b.creationRequest(), int(price.Minor)
	// Each bound is in major units, and both are zero for a currency that is not taken.
	bounds := func(currency string) (least, most int) {
		takes := func(units int) bool {
			r.Amount = must(paytype.ParseMoney(strconv.Itoa(units), currency))
			return b.checkCreation(r) == nil
		}
		if !takes(middle) {
			return 0, 0
		}
		// Round steps keep a rule such as "a multiple of 5" from looking like a bound.
		const step = 5
		least = step * sort.Search(middle/step, func(n int) bool { return takes(step * n) })
		most = middle + step*sort.Search((ceiling-middle)/step, func(n int) bool { return !takes(middle + step*(n+1)) })
		if least == step {
			least = 0
		}
		if most == ceiling {
			most = 0
		}
		return least, most
	}
	const remedy = "apply a limit only to the currencies that the aggregator states it in, and let it answer for the others"
	least, most := bounds("XOF")
	for _, currency := range []string{"USD", "GNF", "EUR", "CDF", "GHS", "GMD", "LRD", "MGA", "MRU", "NGN", "SLE", "UGX", "KES", "GBP"} {
		if otherLeast, otherMost := bounds(currency); least > 0 && otherLeast == least {
			b.faultf(remedy, "CheckCreation wants at least %d, in XOF and in %s alike", least, currency)
		} else if most > 0 && otherMost == most {
			b.faultf(remedy, "CheckCreation takes at most %d, in XOF and in %s alike", most, currency)
		}
	}
}

func checkPaymentMethods(b *bench) {
	b.remedy = "send CreationRequest.Method (adapters.CreationLimits.TakesMethod lets it in), and put it in the simulator's Checkout.Method"
	for _, method := range b.protocol.PaymentMethods {
		r := b.creationRequest()
		r.Method = method
		if a, ok := b.start(r); ok && a.payment.Checkout.Method != method {
			b.faultf("", "a request for the method %q created a payment by %q", method, a.payment.Checkout.Method)
		}
	}
}

// checkLapse compares a link that ran out with one on which a payment failed. Where the
// aggregator has one word for both, the SDK goes by the time.
func checkLapse(b *bench) {
	a, ok := b.start(b.creationRequest())
	if !ok || a.payment.ExpiresAt.IsZero() {
		return
	}
	failed := b.fetch(byID(b.create(b.order(), paytype.StatusFailed)))
	b.seconds.Store(a.payment.ExpiresAt.Add(time.Minute).Unix())
	switch got := b.fetch(a.query()); {
	case got.succeeded():
		b.faultf("report the aggregator's status", "FetchStatus gave %v for a link that ran out", got)
	case got.err != nil, got.Status != paytype.StatusFailed:
	case got.ProviderStatus != failed.ProviderStatus && !strings.EqualFold(got.ProviderStatus, paytype.ProviderStatusExpired):
		b.faultf("give it the ProviderStatus paytype.ProviderStatusExpired, or its buyer is told that a payment failed",
			"FetchStatus gave a failure, %q, for a link that only ran out", got.ProviderStatus)
	}
}
