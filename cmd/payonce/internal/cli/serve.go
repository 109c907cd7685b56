package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/cmd/payonce/internal/server/config"
)

type serveOptions struct {
	file, role, listen, metricsListen, eventsURL, logFormat string
	check, sandbox                                          bool
}

var (
	roles      = []string{string(server.RoleAll), string(server.RoleWeb), string(server.RoleWorker)}
	logFormats = []string{"text", "json"}
)

func (s *session) serveCommand() *cobra.Command {
	var o serveOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run payonce as a server, for a shop in any language",
		Long: `Receive webhooks, run the worker, and serve the HTTP API and the console, until
interrupted. The shop hears of payments through signed events.

Every setting is in the file. SIGHUP reads it again, and keeps the old one if the
new one is wrong. Any number of processes may share a database.`,
		Example: `  payonce serve --sandbox                       # try it, with nothing installed
  payonce serve --config payonce.yaml --check
  payonce serve --config payonce.yaml --role worker`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := o.validate(command); err != nil {
				return err
			}
			if o.sandbox {
				return s.serveSandbox(command.Context(), o)
			}
			return s.serve(command.Context(), o)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.file, "config", "payonce.yaml", "the config `file`")
	flags.StringVar(&o.role, "role", roles[0], "what to run: all, web (webhooks, API and console) or worker")
	flags.BoolVar(&o.check, "check", false, "only check the file; connect to nothing")
	flags.StringVar(&o.listen, "listen", "", "the `address` to listen on, in place of the file's listen")
	flags.StringVar(&o.metricsListen, "metrics-listen", "", "the `address` of the metrics, in place of the file's metrics_listen")
	flags.StringVar(&o.logFormat, "log-format", logFormats[0], "the `format` of the log: text or json")
	flags.BoolVar(&o.sandbox, "sandbox", false, "need no file: use a throwaway Postgres and Redis, and simulated providers")
	flags.StringVar(&o.eventsURL, "events-url", "", "with --sandbox, the shop's `URL` on loopback (default: print the events)")
	for _, other := range []string{"config", "role", "check", "metrics-listen"} {
		command.MarkFlagsMutuallyExclusive("sandbox", other)
	}
	completeFlag(command, "role", cobra.FixedCompletions(roles, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(command, "log-format", cobra.FixedCompletions(logFormats, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(command, "config", cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt))
	return command
}

func (o serveOptions) validate(command *cobra.Command) error {
	for flag, address := range map[string]string{"--listen": o.listen, "--metrics-listen": o.metricsListen} {
		if _, err := config.Address(address); address != "" && err != nil {
			return fail(exitUsage, "%s %w", flag, err)
		}
	}
	switch {
	case !slices.Contains(roles, o.role):
		return fail(exitUsage, "--role must be one of: %s", strings.Join(roles, ", "))
	case !slices.Contains(logFormats, o.logFormat):
		return fail(exitUsage, "--log-format must be one of: %s", strings.Join(logFormats, ", "))
	case o.eventsURL != "" && !o.sandbox:
		return fail(exitUsage, "--events-url needs --sandbox; otherwise events go only to the URLs in the file")
	case command.Flags().Changed("schema"), command.Flags().Changed("time-zone"):
		return fail(exitUsage, "serve takes its schema and time zone from the file")
	default:
		return nil
	}
}

func (s *session) loadConfig(o serveOptions) (config.Config, error) {
	c, err := config.Load(o.file, s.getenv, s.catalogue)
	if err != nil {
		return config.Config{}, err
	}
	c.Listen, c.MetricsListen = cmp.Or(o.listen, c.Listen), cmp.Or(o.metricsListen, c.MetricsListen)
	return c, server.Role(o.role).Check(c)
}

func (s *session) serve(ctx context.Context, o serveOptions) error {
	// Before anything slow: unheard, this signal ends the process.
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	defer signal.Stop(reloads)

	c, err := s.loadConfig(o)
	if err != nil {
		return s.refuseConfig(o.file, err)
	}
	if o.check {
		s.printConfig(o.file, c)
		return nil
	}
	running := &server.Server{
		Role: server.Role(o.role), Logger: s.serverLogger(o.logFormat, slog.LevelInfo), Examine: Problems,
		Reloads: reloads, Load: func() (config.Config, error) { return s.loadConfig(o) },
	}
	if c.MetricsListen != "" {
		if running.Metrics, err = listen(c.MetricsListen, "--metrics-listen"); err != nil {
			return err
		}
		defer running.Metrics.Close()
		running.Logger.Info("serving metrics", "addr", running.Metrics.Addr().String())
	}
	if running.Role != server.RoleWorker {
		if running.Web, err = s.listenWeb(c.Listen); err != nil {
			return err
		}
		running.Logger.Info("listening", "addr", running.Web.Addr().String())
	}
	return running.Run(ctx, c)
}

func (s *session) serverLogger(format string, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		logger := slog.New(slog.NewJSONHandler(s.stderr.w, options))
		redis.SetLogger(redisLogger{logger})
		return logger
	}
	return slog.New(slog.NewTextHandler(s.stderr.w, options))
}

// redisLogger takes the lines that go-redis would print as plain text.
type redisLogger struct{ *slog.Logger }

func (l redisLogger) Printf(ctx context.Context, format string, args ...any) {
	l.WarnContext(ctx, fmt.Sprintf(format, args...))
}

// refuseConfig gives each problem a line of its own.
func (s *session) refuseConfig(file string, err error) error {
	if os.IsNotExist(err) {
		return fail(exitUsage, "there is no %s; name the file with --config, or try --sandbox", file)
	}
	problems := strings.Split(err.Error(), "\n")
	for _, problem := range problems {
		s.stderr.line("%s", problem)
	}
	return fail(exitUsage, "%s has %s", file, count(len(problems), "problem"))
}

func (s *session) printConfig(file string, c config.Config) {
	s.stdout.line("%s is valid: %s, %s, %s.", file,
		count(len(c.Merchants), "merchant"), count(len(c.Client.Accounts), "account"), count(len(c.Console.Users), "console user"))
	for _, merchant := range c.Merchants {
		if merchant.Events.URL == "" {
			s.stdout.line("The merchant %s has no events, so its shop must ask about each order.", merchant.Name)
		}
	}
}
