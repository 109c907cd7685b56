// Package sdktest tests an app's payment handlers on a real Postgres, without a
// provider and without waiting out the clock.
//
// [NewApp] gives a test a whole installation. [NewServers] gives it only the
// servers. Neither ever skips a test.
package sdktest

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/internal/due"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/tasks"
)

// Account is the name of the account that [NewApp] adds. Its aggregator is played
// by the [App].
const Account = "test"

// App is an installation on simulated time. Nothing runs in the background: work
// is done during [App.Pay], [App.Drain] and [App.Advance]. Its methods fail the
// test on errors, so call them from the test's goroutine.
type App struct {
	Client *sdk.Client
	Clock  *Clock

	// DB is for the app's own tables.
	DB *sql.DB

	t       testing.TB
	worker  *sdk.Worker
	work    *pg.Pool
	handled *[]string
	config  *sdk.Config // pointers keep App comparable
	account string
}

// NewAccount returns another account like [Account], for a merchant of a platform.
// List it in the config of [NewApp], and reach it with [App.Through].
func NewAccount(name, merchant string) sdk.Account {
	return sdk.Account{Name: name, Merchant: merchant, Provider: &aggregator{links: map[string]sdk.Transaction{}}, ChecksPerSecond: 1e6}
}

// NewApp opens an installation and closes it when the test ends. Unless the
// configs name them, it uses new servers. It replaces config.Now with App.Clock.
func NewApp(t testing.TB, config sdk.Config, workerConfig sdk.WorkerConfig) *App {
	t.Helper()
	app := &App{Clock: NewClock(time.Now()), t: t, account: Account}
	if config.DatabaseURL == "" {
		config.DatabaseURL = NewServers(t).DatabaseURL
	}
	if len(workerConfig.Tasks) > 0 && workerConfig.RedisURL == "" && workerConfig.Redis == nil {
		// Draining never connects to Redis.
		workerConfig.RedisURL = "redis://unused.invalid"
	}
	if config.Schema == "" {
		config.Schema = pg.DefaultSchema
	}
	config.Now = app.Clock.Now
	config.Accounts = append(slices.Clone(config.Accounts), NewAccount(Account, sdk.DefaultMerchant))
	app.config, app.handled = &config, new(slices.Collect(maps.Keys(workerConfig.Tasks)))

	var err error
	app.Client, err = sdk.Open(t.Context(), config)
	app.must(err)
	t.Cleanup(func() { app.must(app.Client.Close()) })
	app.worker, err = app.Client.NewWorker(workerConfig)
	app.must(err)

	database, err := pg.Parse(config.DatabaseURL, config.Schema)
	app.must(err)
	app.work = database.Open(1, pg.ForRoutine)
	t.Cleanup(func() { app.must(app.work.Close()) })
	app.DB, err = sql.Open("pgx", config.DatabaseURL)
	app.must(err)
	t.Cleanup(func() { app.must(app.DB.Close()) })
	return app
}

// Through returns the same App, with its payments and webhooks going through an
// account from [NewAccount] in place of [Account].
func (a *App) Through(account string) *App {
	through := *a
	through.account = account
	return &through
}

func (a *App) aggregator() *aggregator {
	a.t.Helper()
	played := a.played(a.account)
	if played == nil {
		a.t.Fatalf("sdktest: the config has no account %q from NewAccount", a.account)
	}
	return played
}

// played returns nil for an account that is not from [NewAccount].
func (a *App) played(name string) *aggregator {
	for _, account := range a.config.Accounts {
		if played, ok := account.Provider.(*aggregator); ok && account.Name == name {
			return played
		}
	}
	return nil
}

// Pay has a customer pay an order through [Account], runs the work that follows,
// and returns the payment.
func (a *App) Pay(reference string, amount sdk.Money) sdk.Payment {
	a.t.Helper()
	return a.pay(sdk.Ref{TransactionID: "test-" + rand.Text(), Reference: reference}, amount)
}

// PayLink is [App.Pay] for the URL of a link that [sdk.Client.Start] has returned
// for [Account], or for one from [NewAccount]. Given the URL of a [sdk.PaymentLink],
// it pays what remains, through this App's account or else another that the link offers.
func (a *App) PayLink(url string) sdk.Payment {
	a.t.Helper()
	if !strings.HasPrefix(url, linkPrefix) {
		url = a.startAt(url)
	}
	for _, account := range a.config.Accounts {
		if played, ok := account.Provider.(*aggregator); ok {
			if t, found := played.behind(url); found {
				return a.Through(account.Name).pay(t.Ref, *t.Amount)
			}
		}
	}
	a.t.Fatalf("sdktest: no test account has given out the link %q", url)
	return sdk.Payment{}
}

// startAt does what a buyer does on a payment link's page, and returns the attempt's URL.
func (a *App) startAt(url string) string {
	a.t.Helper()
	token := path.Base(url)
	visit, err := a.Client.VisitLink(a.t.Context(), token)
	if err != nil {
		a.t.Fatalf("sdktest: %q is neither a test account's link nor a payment link: %v", url, err)
	}
	i := slices.IndexFunc(visit.Ways, func(w sdk.Way) bool { return w.Account == a.account })
	if i < 0 {
		i = slices.IndexFunc(visit.Ways, func(w sdk.Way) bool { return a.played(w.Account) != nil })
	}
	if i < 0 {
		a.t.Fatalf("sdktest: the payment link of order %q is %s, and offers no test account", visit.Link.Reference, visit.Link.State)
	}
	attempt, err := a.Client.PayLink(a.t.Context(), token, sdk.LinkPayment{Account: visit.Ways[i].Account})
	a.must(err)
	return attempt.URL
}

func (a *App) pay(ref sdk.Ref, amount sdk.Money) sdk.Payment {
	a.t.Helper()
	a.Notify(sdk.Transaction{Ref: ref, Status: sdk.StatusSucceeded, Amount: &amount, PaidAt: a.Clock.Now()})
	a.Drain()
	payment, err := a.Client.Check(a.t.Context(), a.account, ref)
	a.must(err)
	return payment
}

// Notify sends [Account] a signed webhook about a transaction, and has the status
// API say the same. It runs no work.
func (a *App) Notify(transaction sdk.Transaction) {
	a.t.Helper()
	a.SetStatus(transaction)
	body, err := json.Marshal(transaction)
	a.must(err)
	answer := httptest.NewRecorder()
	a.Client.AccountHandler(a.account).ServeHTTP(answer, httptest.NewRequestWithContext(a.t.Context(), http.MethodPost, "/", bytes.NewReader(body)))
	if answer.Code != http.StatusOK {
		a.t.Fatalf("sdktest: the webhook was answered %d", answer.Code)
	}
}

// SetStatus changes what [Account]'s status API says, as if the webhook was lost.
func (a *App) SetStatus(transaction sdk.Transaction) {
	a.t.Helper()
	a.aggregator().set(transaction)
}

// Drain runs the handlers, tasks and status checks that are due. A task whose type
// the worker lacks fails the test.
func (a *App) Drain() {
	a.t.Helper()
	a.must(a.worker.Drain(a.t.Context()))
	unhandled, err := tasks.Unhandled(a.t.Context(), a.work, *a.handled)
	a.must(err)
	if len(unhandled) > 0 {
		a.t.Fatalf("sdktest: WorkerConfig.Tasks has no handler for the task types %q. If another program runs them, list a stand-in", unhandled)
	}
}

// Advance moves the clock forward, stopping to run each retry and poll at its time.
func (a *App) Advance(d time.Duration) {
	a.t.Helper()
	end := a.Clock.Now().Add(d)
	for {
		a.Drain()
		now := a.Clock.Now()
		if !now.Before(end) {
			return
		}
		next, found, err := due.Next(a.t.Context(), a.work, now)
		a.must(err)
		if !found || next.After(end) {
			next = end
		}
		a.Clock.Add(next.Sub(now))
	}
}

func (a *App) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatalf("sdktest: %v", err)
	}
}
