package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/wave/wavetest"
)

const serveReceiver bench.Role = "serve-receiver"

const serveFile = `
database_url: ${DATABASE_URL}
redis_url: ${REDIS_URL}
merchants:
  default:
    api_keys: ${API_KEY}
    accounts:
      ` + bench.SignedAccount + `: {protocol: wave, webhook_secrets: "${WEBHOOK_SECRET}", base_url: "${PROVIDER_URL}", hold_undeclared: false}
`

// measureServe changes only the receiver. The worker is the library's on both sides.
func measureServe(ctx context.Context, l *lab) ([]bench.Section, error) {
	program, err := l.buildPayonce(ctx)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(configBeside(program), []byte(serveFile), 0o600); err != nil {
		return nil, err
	}
	serveSide := bench.PayonceSide
	serveSide.Receiver, serveSide.File = serveReceiver, program
	served, library, err := l.Alternate(ctx,
		l.AfterCheckpoint(l.OnEmptyTables("serve", serveSide)),
		l.AfterCheckpoint(l.OnEmptyTables("library", bench.PayonceSide)))
	if err != nil {
		return nil, err
	}
	return []bench.Section{{
		Title:   fmt.Sprintf("Through payonce serve: %d connections, medians of %d rounds of %d", bench.Connections, l.Rounds, l.Requests),
		Sides:   []string{"serve", "library"},
		Figures: []bench.Figure{bench.Ratio("serve_ack_ratio", "acknowledgements per second", bench.MedianSpeed(served).AcksPerSecond, bench.MedianSpeed(library).AcksPerSecond).AtLeast(0.9)},
	}}, nil
}

func configBeside(program string) string { return filepath.Join(filepath.Dir(program), "payonce.yaml") }

// runServeReceiver runs "payonce serve", so that it ends with the benchmark like any other child.
func runServeReceiver(ctx context.Context, config bench.ChildConfig, ready bench.ReadyFunc) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	addr := listener.Addr().String()
	if err := listener.Close(); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, config.File, "serve", "--config", configBeside(config.File), "--role", "web", "--listen", addr)
	cmd.Env = []string{
		"DATABASE_URL=" + config.DatabaseURL, "REDIS_URL=" + config.RedisURL, "PROVIDER_URL=" + config.ProviderURL,
		"API_KEY=" + rand.Text() + rand.Text(), "WEBHOOK_SECRET=" + wavetest.Signed().Credentials.WebhookSecret,
	}
	cmd.Stderr = os.Stderr
	running, ended := context.WithCancel(ctx)
	defer ended()
	go func() {
		for bench.Sleep(running, 20*time.Millisecond) == nil {
			if isHealthy(addr) {
				ready(addr)
				return
			}
		}
	}()
	if err := cmd.Run(); ctx.Err() == nil {
		return errors.Join(errors.New("payonce serve ended"), err)
	}
	return nil
}

func isHealthy(addr string) bool {
	response, err := http.Get("http://" + addr + "/healthz")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
