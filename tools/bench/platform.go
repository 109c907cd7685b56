package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

const (
	platformReceiver bench.Role = "platform-receiver"
	platformWorker   bench.Role = "platform-worker"
)

// The platform's accounts are all at Wave, with the default limits.
const (
	shopAccount   = "shop"    // signs its webhooks
	ledgerAccount = "ledger"  // also has its ledger read
	tenantPrefix  = "tenant-" // sends hints
	hangingPrefix = "hanging-"

	// hangingKey is an API key whose calls the provider accepts and never answers.
	hangingKey = "wave_sn_test_hanging"
)

var platformSide = bench.Side{Name: bench.PayonceSide.Name, Receiver: platformReceiver, Worker: platformWorker}

// platformAccounts makes an account of any name.
type platformAccounts struct{ providerURL string }

func (p platformAccounts) AccountByName(_ context.Context, name string) (sdk.Account, error) {
	protocol := wavetest.Bearer()
	if name == shopAccount || name == ledgerAccount {
		protocol = wavetest.Signed()
	} else if strings.HasPrefix(name, hangingPrefix) {
		protocol.Credentials.APIKey = hangingKey
	}
	provider, err := bench.NewProvider(protocol, p.providerURL)
	return sdk.Account{
		Name: name, Merchant: name, Provider: provider, ReadLedger: name == ledgerAccount,
		CreditUndeclared: name == healthyTenant, // its hints are about payments that no poll could find first
	}, err
}

func (p platformAccounts) AccountByKey(ctx context.Context, key string) (sdk.Account, error) {
	return p.AccountByName(ctx, key)
}

func openPlatform(ctx context.Context, databaseURL, providerURL string) (*sdk.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, bench.ChildPatience)
	defer cancel()
	return sdk.Open(ctx, sdk.Config{
		DatabaseURL: databaseURL, AccountSource: platformAccounts{providerURL}, AccountCacheLifetime: time.Hour,
		Logger: slog.New(slog.DiscardHandler),
	})
}

func runPlatformReceiver(ctx context.Context, config bench.ChildConfig, ready bench.ReadyFunc) error {
	client, err := openPlatform(ctx, config.DatabaseURL, config.ProviderURL)
	if err != nil {
		return err
	}
	defer client.Close()
	return bench.Serve(ctx, client.Handler(bench.WebhookPrefix), ready)
}

func runPlatformWorker(ctx context.Context, config bench.ChildConfig, ready bench.ReadyFunc) error {
	client, err := openPlatform(ctx, config.DatabaseURL, config.ProviderURL)
	if err != nil {
		return err
	}
	defer client.Close()
	worker, err := newCreditingWorker(client, config.RedisURL)
	if err != nil {
		return err
	}
	ready("")
	return worker.Run(ctx)
}

func newCreditingWorker(client *sdk.Client, redisURL string) (*sdk.Worker, error) {
	return client.NewWorker(sdk.WorkerConfig{
		RedisURL: redisURL, Concurrency: bench.WorkerConcurrency,
		OnSuccess: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			return bench.Credit(ctx, tx, p.TransactionID, p.Reference, p.Amount.Minor)
		},
	})
}

// platform is a receiver on empty tables, a provider, and a client to declare with.
type platform struct {
	*bench.Rig
	client *sdk.Client
	calls  callLog
}

// onPlatform gives measure a platform whose sender sends to one account.
func onPlatform[T any](ctx context.Context, l *lab, account string, measure func(*platform) (T, error)) (result T, err error) {
	protocol := wavetest.Signed()
	if strings.HasPrefix(account, tenantPrefix) {
		protocol = wavetest.Bearer()
	}
	p := &platform{}
	provider, err := bench.StartSender(withHangingKey(p.calls.watch(protocol)), account)
	if err != nil {
		return result, err
	}
	defer provider.Close()
	if p.Rig, err = l.FreshRig(ctx, platformSide, provider); err != nil {
		return result, err
	}
	defer p.Stop()
	if p.client, err = openPlatform(ctx, p.DB.URL, provider.URL()); err != nil {
		return result, err
	}
	defer p.client.Close()
	if result, err = measure(p); err != nil {
		return result, err
	}

	var credits, credited int
	err = p.DB.QueryRowContext(ctx, `SELECT count(*), count(DISTINCT transaction_id) FROM credits`).Scan(&credits, &credited)
	if err == nil && (credits != credited || credits > p.Payments) {
		err = fmt.Errorf("%d payments were made, and %d of them got %d credits", p.Payments, credited, credits)
	}
	return result, err
}

func withHangingKey(protocol simulator.Protocol) simulator.Protocol {
	newAPI := protocol.API
	protocol.API = func(backend *simulator.Backend) http.Handler {
		api := newAPI(backend)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.Header.Get("Authorization"), hangingKey) {
				<-r.Context().Done()
				return
			}
			api.ServeHTTP(w, r)
		})
	}
	return protocol
}

// declare declares unpaid orders, each on the account that is named for its number.
func (p *platform) declare(ctx context.Context, count int, account func(int) string) ([]simulator.Payment, error) {
	payments := make([]simulator.Payment, count)
	var declaring errgroup.Group
	declaring.SetLimit(bench.LabConnections)
	for i := range payments {
		var err error
		if payments[i], err = p.Sender.NewOrder(); err != nil {
			return nil, errors.Join(err, declaring.Wait())
		}
		declaring.Go(func() error {
			return p.client.Expect(ctx, sdk.Declaration{
				Account: account(i), TransactionID: payments[i].ID, Reference: payments[i].Reference, Amount: payments[i].Amount,
			})
		})
	}
	return payments, declaring.Wait()
}

func (p *platform) ownAccount(int) string { return p.Sender.Account }

// lostWebhooks is how many payments are timed at once.
const lostWebhooks = 5

// timeFreshPayments declares a few payments and times them with [platform.timeLostWebhooks].
func (p *platform) timeFreshPayments(ctx context.Context) (float64, error) {
	fresh, err := p.declare(ctx, lostWebhooks, p.ownAccount)
	if err != nil {
		return 0, err
	}
	return p.timeLostWebhooks(ctx, fresh)
}

// timeLostWebhooks pays without a webhook, and returns the seconds until the last credit.
func (p *platform) timeLostWebhooks(ctx context.Context, payments []simulator.Payment) (float64, error) {
	started := time.Now()
	for _, payment := range payments {
		if _, err := p.Sender.Pay(payment.ID); err != nil {
			return 0, err
		}
	}
	p.Payments += len(payments)
	if err := p.AwaitCredits(ctx); err != nil {
		return math.NaN(), err
	}
	return time.Since(started).Seconds(), nil
}

// awaitCalls returns once the provider has had so many more calls.
func (p *platform) awaitCalls(ctx context.Context, more int) error {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute+time.Duration(more)*time.Second/10, errors.New("the provider was not called"))
	defer cancel()
	for enough := p.Sender.Calls() + more; p.Sender.Calls() < enough; {
		if err := bench.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// callsPerSecond is the mean since a time.
func (p *platform) callsPerSecond(since time.Time) float64 {
	var calls float64
	for _, at := range p.calls.times() {
		if at.After(since) {
			calls++
		}
	}
	return calls / time.Since(since).Seconds()
}
