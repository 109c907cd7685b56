// Package paypage serves the page at which a buyer pays a [sdk.PaymentLink]. It shows
// what is due, sends the buyer to a provider, and is the page that the buyer comes back to.
//
// Mount it where [sdk.LinkSettings.URL] says, with no sign-in:
//
//	page, err := paypage.New(client, paypage.Config{Shop: paypage.Shop{Name: "École Les Manguiers"}})
//	mux.Handle("/pay/", page)
//
// The path holds the link's token, so keep it out of access logs.
package paypage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk"
)

// Config describes the page. Every field may be left out.
type Config struct {
	Shop Shop

	// ShopOf replaces Shop where there are several merchants.
	ShopOf func(ctx context.Context, merchant string) Shop

	// Location is the time zone of the dates shown. The default is UTC.
	Location *time.Location

	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

type handler struct {
	Config
	client *sdk.Client
}

// New returns the page's handler. It works under any prefix, stripped or not.
func New(client *sdk.Client, config Config) (http.Handler, error) {
	if client == nil {
		return nil, &sdk.FieldError{Field: "the client", Limit: "is required"}
	}
	if err := config.Shop.Validate(); err != nil {
		return nil, err
	}
	config.Location, config.Logger = cmp.Or(config.Location, time.UTC), cmp.Or(config.Logger, slog.Default())
	return &handler{Config: config, client: client}, nil
}

// visitTimeout bounds the wait for a provider's answer about an attempt.
const visitTimeout = 6 * time.Second

// linkPath is a token, and whatever a provider or a chat has put after it.
var linkPath = regexp.MustCompile(`(?:^|/)([A-Z2-7]{26})([^A-Z2-7].*)?$`)

// visit is one request.
type visit struct {
	*handler
	w http.ResponseWriter
	r *http.Request
	locale
	token string
	sdk.LinkVisit
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Robots-Tag", "noindex")

	v := &visit{handler: h, w: w, r: r, locale: localeOf(r, h.Location)}
	path := linkPath.FindStringSubmatch(r.URL.Path)
	if path == nil {
		v.fail(sdk.ErrUnknownOrder)
		return
	}
	v.token = path[1]
	rest := path[2]
	switch up := strings.Repeat("../", strings.Count(rest, "/")); {
	case rest == "/logo":
		v.serveLogo()
	case strings.HasPrefix(rest, "/return"):
		v.redirect(up + v.address("returned", "1"))
	case rest != "":
		v.redirect(up + v.address())
	case r.Method == http.MethodPost:
		v.pay()
	case v.load():
		v.show(http.StatusOK, v.page())
	}
}

// load reports false if it has answered instead.
func (v *visit) load() bool {
	ctx, cancel := context.WithTimeout(v.r.Context(), visitTimeout)
	defer cancel()
	var err error
	if v.LinkVisit, err = v.client.VisitLink(ctx, v.token); err != nil {
		v.fail(err)
	}
	return err == nil
}

func (v *visit) fail(err error) {
	if errors.Is(err, sdk.ErrUnknownOrder) {
		v.show(http.StatusNotFound, page{State: stateUnknown})
		return
	}
	v.log(err)
	v.show(http.StatusServiceUnavailable, page{State: stateDown})
}

func (v *visit) log(err error) {
	if v.r.Context().Err() == nil {
		v.Logger.Error("the page of a payment link failed", "reference", v.Link.Reference, "error", err)
	}
}

// address is the page's own, relative so that it holds behind any proxy. query is a name and its value.
func (v *visit) address(query ...string) string {
	values := url.Values{"lang": {v.Lang}}
	if len(query) == 2 {
		values.Set(query[0], query[1])
	}
	return fmt.Sprintf("%s?%s", v.token, values.Encode())
}

// redirect keeps the address as it is, where [http.Redirect] would resolve it against a stripped path.
func (v *visit) redirect(to string) {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
}
