package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime/pprof"
	"time"

	"github.com/spf13/cobra"
)

const childName = "child"

// childConfig comes on standard input, which keeps the servers' passwords out of
// the process list. The child ends when that input does, so it cannot outlive
// the benchmark.
type childConfig struct {
	Role         role
	DatabaseURL  string
	RedisURL     string
	ProviderURL  string
	BaselinePool int
	ProfilePath  string
	Statement    string
	App          appConfig
}

// appConfig is how a worker's handler behaves.
type appConfig struct {
	// Delay is added to each credit of the signed account.
	Delay          time.Duration
	HandlerTimeout time.Duration

	// WithTask has each credit enqueue a task.
	WithTask bool
}

type role string

const (
	payonceReceiver  role = "payonce-receiver"
	payonceWorker    role = "payonce-worker"
	baselineReceiver role = "baseline-receiver"
	baselineWorker   role = "baseline-worker"
	tunedReceiver    role = "tuned-receiver"
	tunedWorker      role = "tuned-worker"
)

// readyFunc tells the benchmark that a child has started. A worker has no address.
type readyFunc func(addr string)

var roles = map[role]func(context.Context, childConfig, readyFunc) error{
	payonceReceiver:  runPayonceReceiver,
	payonceWorker:    runPayonceWorker,
	serveReceiver:    runServeReceiver,
	baselineReceiver: runBaselineReceiver,
	reconciler:       runReconciler,
	baselineWorker:   runBaselineWorker,
	tunedReceiver:    runTunedReceiver,
	tunedWorker:      runTunedWorker,
	platformReceiver: runPlatformReceiver,
	platformWorker:   runPlatformWorker,
}

func childCommand() *cobra.Command {
	return &cobra.Command{
		Use:          childName,
		Hidden:       true,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return runChild(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}

func runChild(ctx context.Context, in io.Reader, out io.Writer) (err error) {
	var config childConfig
	if err := json.NewDecoder(in).Decode(&config); err != nil {
		return fmt.Errorf("read the child's config: %w", err)
	}
	play, known := roles[config.Role]
	if !known {
		return fmt.Errorf("unknown role %q", config.Role)
	}
	if config.ProfilePath != "" {
		file, createErr := os.Create(config.ProfilePath)
		if createErr != nil {
			return createErr
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, in)
		stop()
	}()
	return play(ctx, config, func(addr string) { fmt.Fprintln(out, addr) })
}

// serve gives both sides the same HTTP server.
func serve(ctx context.Context, handler http.Handler, ready readyFunc) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: answerTimeout}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	ready(listener.Addr().String())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
