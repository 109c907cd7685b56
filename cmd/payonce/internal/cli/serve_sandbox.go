package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/cmd/payonce/internal/server/config"
)

func (s *session) serveSandbox(ctx context.Context, o serveOptions) (err error) {
	address, err := loopbackURL("--listen", "http://"+cmp.Or(o.listen, config.DefaultListen))
	if err != nil {
		return err
	}
	if o.eventsURL != "" {
		if _, err := loopbackURL("--events-url", o.eventsURL); err != nil {
			return err
		}
	}
	listener, err := listen(address.Host, "--listen")
	if err != nil {
		return err
	}
	defer listener.Close()

	var printing sync.Mutex
	options := server.SandboxOptions{PublicURL: "http://" + listener.Addr().String(), EventsURL: o.eventsURL}
	options.Simulators.Catalogue = s.catalogue
	options.Simulators.OnVisit = func(account string, visited simulator.Visited) {
		printing.Lock()
		defer printing.Unlock()
		s.stdout.line("%s: %s %s; %s", account, visited.Payment.Amount, visited.Payment.Status, webhookAnswers(visited.Deliveries))
	}
	options.OnEvent = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // what came is shown
		printing.Lock()
		defer printing.Unlock()
		s.stdout.line("event %s %s", r.Header.Get("Webhook-Id"), body)
	})
	s.stderr.line("Starting a throwaway Postgres and Redis...")
	box, err := server.StartSandbox(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()

	running := &server.Server{
		Role: server.RoleAll, Web: listener, Logger: s.serverLogger(o.logFormat, slog.LevelWarn),
		OnReady: func() {
			printing.Lock()
			defer printing.Unlock()
			s.printSandbox(box, options.PublicURL)
		},
	}
	return running.Run(ctx, box.Config)
}

func (s *session) printSandbox(box *server.Sandbox, url string) {
	var accounts []string
	for _, account := range box.Config.Client.Accounts {
		accounts = append(accounts, account.Name)
	}
	const checkout = `{"account": "%s", "reference": "ORD-1", "amount": {"minor": 5000, "currency": "XOF"}, "return_url": "%s/console/search?q=ORD-1"}`
	say := s.stdout.line
	say("The sandbox is running. Ctrl-C stops it, and forgets everything.")
	say("")
	say("Console:   %s/console/ (user %s, password %s)", url, server.SandboxName, box.Password)
	say("Accounts:  %s", strings.Join(accounts, ", "))
	for _, account := range accounts {
		if counter := box.Counters[account]; counter != "" {
			say("The printed QR code of %s: %s", account, counter)
		}
	}
	say("")
	say("For a shop, and for payonce's other commands:")
	say("  export PAYONCE_URL=%s PAYONCE_API_KEY=%s PAYONCE_EVENT_SECRET=%s", url, box.APIKey, box.EventSecret)
	say("  export DATABASE_URL='%s'", box.Config.Client.DatabaseURL)
	say("")
	say("Get a link to pay, and open it:")
	say("  curl %s/v1/checkouts -H 'Authorization: Bearer %s' -H 'Content-Type: application/json' -d '"+checkout+"'", url, box.APIKey, accounts[0], url)
	say("")
}
