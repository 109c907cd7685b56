package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/payonce/payonce/cmd/payonce/internal/server"
	serverconfig "github.com/payonce/payonce/cmd/payonce/internal/server/config"
	"github.com/payonce/payonce/wave/wavetest"
)

const serveReceiver role = "serve-receiver"

const serveFile = `
database_url: ${DATABASE_URL}
redis_url: ${REDIS_URL}
merchants:
  default:
    api_keys: ${API_KEY}
    accounts:
      ` + signedAccount + `: {protocol: wave, webhook_secrets: "${WEBHOOK_SECRET}", base_url: "${PROVIDER_URL}", hold_undeclared: false}
`

// measureServe changes only the receiver. The worker is the library's on both sides.
func measureServe(ctx context.Context, l *lab) ([]section, error) {
	serveSide := payonceSide
	serveSide.receiver = serveReceiver
	served, library, err := l.alternate(ctx,
		l.afterCheckpoint(l.onEmptyTables("serve", serveSide)),
		l.afterCheckpoint(l.onEmptyTables("library", payonceSide)))
	if err != nil {
		return nil, err
	}
	return []section{{
		Title:   fmt.Sprintf("Through payonce serve: %d connections, medians of %d rounds of %d", connections, l.rounds, l.requests),
		Sides:   []string{"serve", "library"},
		Figures: []figure{ratio("serve_ack_ratio", "acknowledgements per second", medianSpeed(served).acksPerSecond, medianSpeed(library).acksPerSecond).atLeast(0.9)},
	}}, nil
}

func runServeReceiver(ctx context.Context, config childConfig, ready readyFunc) error {
	values := map[string]string{
		"DATABASE_URL": config.DatabaseURL, "REDIS_URL": config.RedisURL, "PROVIDER_URL": config.ProviderURL,
		"API_KEY": rand.Text() + rand.Text(), "WEBHOOK_SECRET": wavetest.Signed().Credentials.WebhookSecret,
	}
	file, err := serverconfig.Parse("the benchmark's config", []byte(serveFile), func(name string) string { return values[name] })
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	web := &server.Server{
		Role: server.RoleWeb, Web: listener, Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
		OnReady: func() { ready(listener.Addr().String()) },
	}
	return web.Run(ctx, file)
}
