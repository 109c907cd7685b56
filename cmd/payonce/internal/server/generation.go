package server

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/payonce/payonce/cmd/payonce/internal/server/api"
	"github.com/payonce/payonce/cmd/payonce/internal/server/config"
	"github.com/payonce/payonce/cmd/payonce/internal/server/events"
	"github.com/payonce/payonce/cmd/payonce/internal/server/signin"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
	"github.com/payonce/payonce/sdk/paypage"
)

const (
	consolePrefix = "/console"

	// lookInterval is how often a process with an operator's URL looks for problems.
	lookInterval = 30 * time.Second
)

// generation is one config at work. A reload opens a new one beside the old, as a
// rolling deploy would, so nothing in it ever changes. The two share their connections.
type generation struct {
	config config.Config
	client *sdk.Client

	web, health http.Handler

	// requests is read-locked by each request that is being served.
	requests sync.RWMutex

	// worker is nil in the web role.
	worker     *sdk.Worker
	stopWorker context.CancelFunc
	working    sync.WaitGroup
}

// open takes the config that c replaces, or c itself at a start.
func (s *Server) open(ctx context.Context, was, c config.Config, openClient func(context.Context, sdk.Config) (*sdk.Client, error)) (*generation, error) {
	c.Client.Logger, c.Client.Now, c.Client.MeterProvider = s.Logger, s.Now, s.meters
	client, err := openClient(ctx, c.Client)
	if err != nil {
		return nil, err
	}
	g := &generation{config: c, client: client, health: client.ReadyHandler()}
	if s.Role != RoleWeb {
		publisher := events.Publisher{Client: client, Endpoints: map[string]events.Endpoint{}, Operator: c.Operator, Now: s.Now}
		for _, merchant := range c.Merchants {
			publisher.Endpoints[merchant.Name] = merchant.Events
		}
		g.worker, err = client.NewWorker(publisher.Handle(c.Worker))
	}
	if err == nil && s.Role == RoleWorker {
		g.health = g.worker.ReadyHandler()
	} else if err == nil {
		g.web, err = s.routes(g)
	}
	// Last, so that a config that is refused signs nobody out.
	if err == nil {
		err = was.Console.EndLapsedSessions(ctx, client, c.Console.Config)
	}
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return g, nil
}

func (s *Server) routes(g *generation) (http.Handler, error) {
	c := g.config
	mux := http.NewServeMux()
	mux.Handle(config.WebhooksPath+"/", g.client.Handler(config.WebhooksPath))
	mux.Handle("GET /healthz", g.health)

	callers := api.Config{Client: g.client, Keys: map[string][]string{}, Accounts: map[string]sdk.Account{}, Logger: s.Logger}
	for _, merchant := range c.Merchants {
		callers.Keys[merchant.Name] = merchant.APIKeys
	}
	for _, account := range c.Client.Accounts {
		callers.Accounts[account.Name] = account
	}
	api.Mount(mux, callers)
	if err := s.mountPayPage(mux, g); err != nil {
		return nil, err
	}

	if len(c.Console.Users) == 0 {
		return mux, nil
	}
	sessions, err := g.client.Sessions(c.Console.Secret, c.Console.Lifetime)
	if err != nil {
		return nil, err
	}
	gate := &signin.Gate{
		Config: c.Console.Config, Sessions: sessions, Prefix: consolePrefix, Secure: strings.HasPrefix(c.Client.PublicURL, "https:"),
		TrustedProxies: c.Client.TrustedProxies, Throttle: s.throttle, Logger: s.Logger, Now: s.Now,
	}
	gate.Mount(mux)
	pages, err := console.New(g.client, console.Config{
		Prefix: consolePrefix, Authorize: gate.Authorize, SignIn: http.HandlerFunc(gate.Redirect), SignOutURL: gate.SignOutPath(),
		Location: c.Console.Location, Catalogue: c.Catalogue, Logger: s.Logger, Now: s.Now,
	})
	if err != nil {
		return nil, err
	}
	mux.Handle(consolePrefix+"/", pages)
	return mux, nil
}

// mountPayPage leaves the page to the app where the file is for the console alone.
func (s *Server) mountPayPage(mux *http.ServeMux, g *generation) error {
	if len(g.config.Merchants) == 0 {
		return nil
	}
	shops := map[string]paypage.Shop{}
	for _, merchant := range g.config.Merchants {
		shops[merchant.Name] = merchant.Page
	}
	page, err := paypage.New(g.client, paypage.Config{
		ShopOf:   func(_ context.Context, merchant string) paypage.Shop { return shops[merchant] },
		Location: g.config.Console.Location, Logger: s.Logger,
	})
	if err == nil {
		mux.Handle(config.PayPath+"/", page)
	}
	return err
}

func (s *Server) start(ctx context.Context, g *generation, fail func(error)) {
	ctx, g.stopWorker = context.WithCancel(ctx)
	if g.config.Operator.URL != "" && s.Examine != nil {
		g.working.Go(func() { s.watch(ctx, g) })
	}
	if g.worker == nil {
		return
	}
	g.working.Go(func() {
		if err := g.worker.Run(ctx); err != nil {
			fail(err)
		}
	})
}

// watch runs in every role, since only another process can tell that the workers are gone.
func (s *Server) watch(ctx context.Context, g *generation) {
	watch := events.Watch{Operator: g.config.Operator, Now: s.Now, Logger: s.Logger, Examine: func(ctx context.Context) []events.Finding {
		ctx, cancel := context.WithTimeout(ctx, lookInterval)
		defer cancel()
		return s.Examine(ctx, g.client)
	}}
	looks := s.Looks
	if looks == nil {
		looks = time.Tick(lookInterval)
	}
	for {
		select {
		case <-looks:
			watch.Look(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// retire lets requests and jobs finish, and closes the connections.
func (g *generation) retire() {
	g.stopWorker()
	drain(g.requests.Lock)
	g.working.Wait()
	_ = g.client.Close()
}
