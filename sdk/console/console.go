// Package console is the operator's web page: what needs a person, each account's
// health, an order's story, and the actions that put it right.
//
// It is one [http.Handler], in French and English, that an app mounts behind its
// own sign-in. It runs no script and loads nothing from elsewhere.
package console

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/sdk"
)

// Config describes a console. Only Authorize is required.
type Config struct {
	// Prefix is the path that the console is mounted on, as the browser sees it,
	// such as "/admin/payments". The router may strip it or not.
	Prefix string

	// Authorize says who is asking and what they may do. It is called for every
	// request, concurrently. It refuses with [ErrNotSignedIn] or [ErrForbidden];
	// any other error is logged and answered 500.
	Authorize func(*http.Request) (Access, error)

	// SignIn answers a visitor who is not signed in, for instance with a redirect
	// to the app's sign-in page. The default is a page with status 401.
	SignIn http.Handler

	// SignOutURL, if set, is a path of the app's that a "Sign out" button posts to.
	SignOutURL string

	// Location is the time zone of the times shown, and of the days that lists,
	// sums and charts count. The default is UTC.
	Location *time.Location

	// Catalogue gives the layouts of the statements that can be uploaded. The default
	// has those of the built-in adapters.
	Catalogue catalogue.Catalogue

	// Logger defaults to [slog.Default].
	Logger *slog.Logger

	// Now replaces the clock in tests. Give it the same as [sdk.Config.Now].
	Now func() time.Time
}

type console struct {
	client      *sdk.Client
	config      Config
	mount       mount
	english     *renderer
	french      *renderer
	crossOrigin http.CrossOriginProtection
}

// New returns the console of an installation. A bad config is an [sdk.ErrInvalid].
func New(client *sdk.Client, config Config) (http.Handler, error) {
	if client == nil {
		return nil, fmt.Errorf("%w: the console's client is required", sdk.ErrInvalid)
	}
	if config.Authorize == nil {
		return nil, fmt.Errorf("%w: Config.Authorize is required, since the console shows payments and can credit them", sdk.ErrInvalid)
	}
	config.Location = cmp.Or(config.Location, time.UTC)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if config.Now == nil {
		config.Now = time.Now
	}
	at, err := newMount(config.Prefix)
	if err != nil {
		return nil, err
	}
	c := &console{client: client, config: config, mount: at}
	if c.english, err = newRenderer(locale{english, config.Location, config.Now}, at); err != nil {
		return nil, err
	}
	if c.french, err = newRenderer(locale{french, config.Location, config.Now}, at); err != nil {
		return nil, err
	}

	routes := http.NewServeMux()
	for pattern, serve := range map[string]func(*visit) error{
		"GET /{$}":                     (*visit).home,
		"GET /search":                  (*visit).search,
		"GET /payments":                (*visit).payments,
		"GET /payments.csv":            (*visit).download,
		"GET /cases":                   (*visit).cases,
		"GET /cases/{id}":              (*visit).oneCase,
		"GET /cases/{id}/{action}":     (*visit).decide,
		"POST /cases/{id}/{action}":    (*visit).decide,
		"GET /group/{action}":          (*visit).group,
		"POST /group/{action}":         (*visit).group,
		"GET /refund":                  (*visit).refund,
		"POST /refund":                 (*visit).refund,
		"GET /record-refund":           (*visit).recordRefund,
		"POST /record-refund":          (*visit).recordRefund,
		"POST /ask":                    (*visit).ask,
		"GET /books":                   (*visit).books,
		"GET /reconcile":               (*visit).reconcile,
		"POST /reconcile":              (*visit).reconcile,
		"GET /statements/{id}/remove":  (*visit).removeStatement,
		"POST /statements/{id}/remove": (*visit).removeStatement,
		"GET /refunds":                 (*visit).refunds,
		"GET /refunds.csv":             (*visit).downloadRefunds,
		"GET /closed":                  (*visit).closedCases,
		"GET /cases/{id}/reopen":       (*visit).reopen,
		"POST /cases/{id}/reopen":      (*visit).reopen,
		"GET /links":                   (*visit).links,
		"GET /links/order":             (*visit).oneLink,
		"GET /links/new":               (*visit).newLink,
		"POST /links/new":              (*visit).newLink,
		"GET /links/cancel":            (*visit).cancelLink,
		"POST /links/cancel":           (*visit).cancelLink,
		"GET /refused":                 (*visit).refused,
		"GET /probe":                   (*visit).probe,
		"POST /probe":                  (*visit).probe,
		"GET /check":                   (*visit).check,
		"POST /check":                  (*visit).check,
		"GET /":                        func(*visit) error { return errNoPage },
	} {
		routes.Handle(pattern, c.page(serve))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { routes.ServeHTTP(w, at.inside(r)) }), nil
}

// page lets only authorised, same-origin requests reach serve.
func (c *console) page(serve func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{console: c, renderer: c.english, w: w, r: r}
		if chooseLanguage(w, r, c.mount) == french {
			v.renderer = c.french
		}
		w.Header().Set("Cache-Control", "no-store")

		err := v.admit()
		if errors.Is(err, ErrNotSignedIn) && c.config.SignIn != nil {
			c.config.SignIn.ServeHTTP(w, asReceived(r))
			return
		}
		if err == nil {
			err = serve(v)
		}
		if err != nil {
			v.fail(err)
		}
	}
}

// visit is one request, with who makes it and in which language.
type visit struct {
	*console
	*renderer
	w      http.ResponseWriter
	r      *http.Request
	access Access
}

func (v *visit) admit() error {
	if v.crossOrigin.Check(v.r) != nil {
		return errCrossSite
	}
	access, err := v.config.Authorize(asReceived(v.r))
	switch {
	case errors.Is(err, ErrNotSignedIn), errors.Is(err, ErrForbidden):
		return err
	case err != nil:
		// Not wrapped: the app's error must not be taken for one of the SDK's.
		return errors.New("authorize: " + err.Error())
	case !access.seesAnything():
		return ErrForbidden
	}
	v.access = access
	return nil
}
