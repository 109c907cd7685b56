package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"runtime/pprof"
	"time"

	"github.com/spf13/cobra"
)

const childName = "child"

// ChildConfig comes on standard input, which keeps the servers' passwords out of
// the process list. The child ends when that input does, so it cannot outlive
// the benchmark.
type ChildConfig struct {
	Role         Role
	DatabaseURL  string
	RedisURL     string
	ProviderURL  string
	BaselinePool int
	ProfilePath  string
	App          AppConfig

	// File is one that the role reads or runs.
	File string
}

// AppConfig is how a worker's handler behaves.
type AppConfig struct {
	// Delay is added to each credit of the signed account.
	Delay          time.Duration
	HandlerTimeout time.Duration

	// WithTask has each credit enqueue a task.
	WithTask bool
}

// Role is what a child process does.
type Role string

// The roles of the comparisons.
const (
	payonceReceiver  Role = "payonce-receiver"
	PayonceWorker    Role = "payonce-worker"
	baselineReceiver Role = "baseline-receiver"
	baselineWorker   Role = "baseline-worker"
	tunedReceiver    Role = "tuned-receiver"
	tunedWorker      Role = "tuned-worker"
)

// ReadyFunc tells the benchmark that a child has started. A worker has no address.
type ReadyFunc func(addr string)

// RoleFunc plays a role in a child process, until ctx ends.
type RoleFunc func(context.Context, ChildConfig, ReadyFunc) error

var roles = map[Role]RoleFunc{
	payonceReceiver:  runPayonceReceiver,
	PayonceWorker:    runPayonceWorker,
	baselineReceiver: runBaselineReceiver,
	baselineWorker:   runBaselineWorker,
	tunedReceiver:    runTunedReceiver,
	tunedWorker:      runTunedWorker,
}

func childCommand(more map[Role]RoleFunc) *cobra.Command {
	all := maps.Clone(roles)
	maps.Copy(all, more)
	return &cobra.Command{
		Use:          childName,
		Hidden:       true,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return runChild(cmd.Context(), all, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}

func runChild(ctx context.Context, roles map[Role]RoleFunc, in io.Reader, out io.Writer) (err error) {
	var config ChildConfig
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

// Serve gives both sides the same HTTP server.
func Serve(ctx context.Context, handler http.Handler, ready ReadyFunc) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: AnswerTimeout}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	ready(listener.Addr().String())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
