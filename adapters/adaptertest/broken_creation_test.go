package adaptertest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay/cinetpaytest"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk/paytype"
)

// creator has its checkout methods as fields, so that a test can break one.
type creator struct {
	paytype.Provider
	check  func(paytype.CreationRequest) error
	create func(context.Context, paytype.CreationRequest) (paytype.Creation, error)
	close  func(context.Context, paytype.StatusQuery) error
}

func (c creator) CheckCreation(r paytype.CreationRequest) error { return c.check(r) }

func (c creator) CreatePayment(ctx context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
	return c.create(ctx, r)
}

type closer struct{ creator }

func (c closer) ClosePayment(ctx context.Context, q paytype.StatusQuery) error {
	return c.close(ctx, q)
}

type creatorChange func(c *creator, was creator)

func changedCreator(protocol simulator.Protocol, edit creatorChange) simulator.Protocol {
	newProvider := protocol.NewProvider
	protocol.NewProvider = func(baseURL string, credentials simulator.Credentials) (paytype.Provider, error) {
		p, err := newProvider(baseURL, credentials)
		if err != nil {
			return nil, err
		}
		c := creator{Provider: p, check: p.(paytype.Creator).CheckCreation, create: p.(paytype.Creator).CreatePayment}
		if closes, ok := p.(paytype.Closer); ok {
			c.close = closes.ClosePayment
		}
		if edit(&c, c); c.close != nil {
			return closer{c}, nil
		}
		return c, nil
	}
	return protocol
}

func editRequest(edit func(*paytype.CreationRequest)) creatorChange {
	return func(c *creator, was creator) {
		c.create = func(ctx context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
			edit(&r)
			return was.create(ctx, r)
		}
	}
}

func afterCreate(edit func(*paytype.Creation, error) error) creatorChange {
	return func(c *creator, was creator) {
		c.create = func(ctx context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
			creation, err := was.create(ctx, r)
			err = edit(&creation, err)
			return creation, err
		}
	}
}

func editCreation(edit func(*paytype.Creation)) creatorChange {
	return afterCreate(func(c *paytype.Creation, err error) error {
		edit(c)
		return err
	})
}

func createErr(from, to error) creatorChange {
	return afterCreate(func(_ *paytype.Creation, err error) error {
		if errors.Is(err, from) {
			return to
		}
		return err
	})
}

func closeWith(edit func(ctx context.Context, q paytype.StatusQuery, was creator) error) creatorChange {
	return func(c *creator, was creator) {
		c.close = func(ctx context.Context, q paytype.StatusQuery) error { return edit(ctx, q, was) }
	}
}

// withoutSingleUse is Sonatel as an adapter that forgot the restriction sees it.
func withoutSingleUse() simulator.Protocol {
	return declaring(sonatel, func(p *simulator.Protocol) {
		p.Open = func(payment *simulator.Payment) {
			sonatel.Open(payment)
			payment.Checkout.Reusable = true
		}
	})
}

func refusing(when func(paytype.CreationRequest) bool) creatorChange {
	return func(c *creator, was creator) {
		c.check = func(r paytype.CreationRequest) error {
			if when(r) {
				return &paytype.FieldError{Field: "Some", Limit: "is refused"}
			}
			return was.check(r)
		}
	}
}

type renamesExpiry struct{ paytype.Provider }

func (p renamesExpiry) FetchStatus(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	t, err := p.Provider.FetchStatus(ctx, q)
	t.ProviderStatus = strings.Replace(t.ProviderStatus, paytype.ProviderStatusExpired, "timed_out", 1)
	return t, err
}

// ignoresCancelURL is an adapter for an aggregator that has no place for it.
func ignoresCancelURL(c *creator, was creator) {
	c.check = func(r paytype.CreationRequest) error {
		r.CancelURL = r.ReturnURL
		return was.check(r)
	}
	editRequest(func(r *paytype.CreationRequest) { r.CancelURL = r.ReturnURL })(c, was)
}

// oneReturnURL is Wave with one return URL or, if it is not sound, with a buyer who gives up sent over plain http.
func oneReturnURL(sound bool) simulator.Protocol {
	return declaring(bearer, func(p *simulator.Protocol) {
		p.Open = func(payment *simulator.Payment) {
			if bearer.Open(payment); !sound {
				payment.Checkout.CancelURL = "http://shop.example/"
			}
		}
	})
}

func brokenCreators() []brokenAdapter {
	cinetPay, webPay := cinetpaytest.V1(), orangemoneytest.WebPay()
	noChecks := func(c *creator, _ creator) { c.check = func(paytype.CreationRequest) error { return nil } }
	return []brokenAdapter{
		{"creation", "counts in hundredths", changedCreator(bearer, editRequest(func(r *paytype.CreationRequest) { r.Amount.Minor *= 100 })), "the exact amount"},
		{"creation", "cuts the reference", changedCreator(bearer, editRequest(func(r *paytype.CreationRequest) { r.Reference = r.Reference[:20] })), "the whole reference"},
		{"creation", "swaps the URLs", changedCreator(bearer, editRequest(func(r *paytype.CreationRequest) { r.ReturnURL, r.CancelURL = r.CancelURL, r.ReturnURL })), "in its own field"},
		{"creation", "drops the token", changedCreator(cinetPay, editCreation(func(c *paytype.Creation) { c.Token = "" })), "the id and the token"},
		{"creation", "gives wrong data", changedCreator(webPay, editCreation(func(c *paytype.Creation) { c.Data = map[string]string{"order_id": "ORD-1"} })), "whatever FetchStatus needs"},
		{"creation", "invents an expiry", changedCreator(bearer, editCreation(func(c *paytype.Creation) { c.ExpiresAt = c.ExpiresAt.Add(time.Hour) })), "the aggregator's expiry"},
		{"creation", "makes a reusable code", withoutSingleUse(), "paid only once"},
		{"creation", "has no simulated call", declaring(bearer, func(p *simulator.Protocol) {
			p.API = func(*simulator.Backend) http.Handler { return http.NotFoundHandler() }
		}), "Backend.Create"},
		{"creation-limits", "leaves limits to the aggregator", changedCreator(cinetPay, noChecks), "before any call"},
		{"creation-limits", "takes plain http", changedCreator(bearer, noChecks), "an http ReturnURL"},
		{"creation-limits", "names no field", changedCreator(bearer, func(c *creator, was creator) {
			c.check = func(r paytype.CreationRequest) error { return errors.Unwrap(was.check(r)) }
		}), "*paytype.FieldError"},
		{"creation-limits", "takes a plain http CancelURL", changedCreator(oneReturnURL(false), ignoresCancelURL), "the aggregator got the CancelURL"},
		{"display-text", "refuses a long name", changedCreator(bearer, refusing(func(r paytype.CreationRequest) bool { return len(r.ShopName) > 30 })), "by characters"},
		{"prefill", "refuses a local number", changedCreator(bearer, refusing(func(r paytype.CreationRequest) bool { return strings.HasPrefix(r.Payer.Phone, "0") })), "leave out an optional detail"},
		{"currency-limits", "has one range for all", changedCreator(bearer, func(c *creator, _ creator) { c.check = adapters.CreationLimits{MinAmount: 100}.Check }), "at least 100, in XOF and in USD"},
		{"currency-limits", "has one ceiling for all", changedCreator(bearer, func(c *creator, _ creator) { c.check = adapters.CreationLimits{MaxAmount: 2_500_000}.Check }), "at most 2500000"},
		{"display-text", "cuts by bytes", changedCreator(cinetPay, editRequest(func(r *paytype.CreationRequest) { r.Description = r.Description[:min(60, len(r.Description))] })), "middle of a character"},
		{"prefill", "refuses an initial", changedCreator(bearer, refusing(func(r paytype.CreationRequest) bool { return len(r.Payer.FirstName) == 1 })), "Payer.FirstName"},
		{"currency-limits", "has the franc's floor for euros", changedCreator(bearer, refusing(func(r paytype.CreationRequest) bool {
			return r.Amount.Currency == "XOF" && r.Amount.Minor < 100 || r.Amount.Currency == "EUR" && r.Amount.Minor < 100_00
		})), "in XOF and in EUR"},
		{"payment-method", "drops the method", changedCreator(cinetPay, editRequest(func(r *paytype.CreationRequest) { r.Method = "" })), "send CreationRequest.Method"},
		{"lapse", "has its own word for it", changedCreator(bearer, func(c *creator, was creator) { c.Provider = renamesExpiry{was.Provider} }), "ProviderStatusExpired"},
		{"probes", "lets no GET in", declaring(bearer, func(p *simulator.Protocol) { p.Probes = []simulator.Webhook{{Method: http.MethodGet}} }), "answered 405"},
		{"probes", "refuses an empty POST", declaring(bearer, func(p *simulator.Protocol) { p.Probes = []simulator.Webhook{{}} }), "so that the probe is answered 200"},
		{"creation-once", "retries", changedCreator(bearer, func(c *creator, was creator) {
			c.create = func(ctx context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
				if creation, err := was.create(ctx, r); !errors.Is(err, paytype.ErrUnavailable) {
					return creation, err
				}
				return was.create(ctx, r)
			}
		}), "never repeat"},
		{"creation-once", "calls silence a refusal", changedCreator(bearer, createErr(paytype.ErrUnavailable, paytype.ErrRefused)), "when the answer was lost"},
		{"creation-errors", "trusts HTTP 200", changedCreator(cinetPay, createErr(paytype.ErrRefused, nil)), "read the body before"},
		{"creation-errors", "drops the reason", changedCreator(bearer, createErr(paytype.ErrRefused, paytype.ErrRefused)), "the aggregator's reason"},
		{"creation-errors", "hides refused keys", changedCreator(bearer, createErr(paytype.ErrCredentials, paytype.ErrUnavailable)), "paytype.ErrCredentials"},
		{"creation-link", "takes any link", changedCreator(bearer, afterCreate(func(c *paytype.Creation, err error) error {
			if strings.Contains(fmt.Sprint(err), "unrecognised answer (HTTP 200") {
				c.URL, err = "http://pay.example/1", nil
			}
			return err
		})), "only https links"},
		{"secrets", "keeps the token in its data", changedCreator(cinetPay, editCreation(func(c *paytype.Creation) { c.Data = map[string]string{"token": c.Token} })), "out of what CreatePayment returns"},
		{"secrets", "quotes a refusal whole", changedCreator(bearer, afterCreate(func(_ *paytype.Creation, err error) error {
			if strings.Contains(fmt.Sprint(err), "REDACTED") {
				return fmt.Errorf("%w: %s", paytype.ErrRefused, bearer.Credentials.APIKey)
			}
			return err
		})), "out of what CreatePayment returns"},
		{"context", "creates without it", changedCreator(bearer, func(c *creator, was creator) {
			c.create = func(ctx context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
				return was.create(context.WithoutCancel(ctx), r)
			}
		}), "wait in CreatePayment"},
		{"closing", "does nothing", changedCreator(bearer, closeWith(func(context.Context, paytype.StatusQuery, creator) error { return nil })), "paid after ClosePayment"},
		{"closing", "ignores errors", changedCreator(bearer, closeWith(func(ctx context.Context, q paytype.StatusQuery, was creator) error {
			_ = was.close(ctx, q)
			return nil
		})), "gave no error"},
		{"closing", "fails on what is over", changedCreator(bearer, closeWith(func(ctx context.Context, q paytype.StatusQuery, was creator) error {
			if t, err := was.FetchStatus(ctx, q); err == nil && t.Status != paytype.StatusPending {
				return paytype.ErrRefused
			}
			return was.close(ctx, q)
		})), "now or before, or paid"},
	}
}
