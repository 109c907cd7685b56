package cli

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/cmd/payonce/internal/server/config"
)

// healthcheckTimeout is longer than /healthz takes to give up on Postgres.
const healthcheckTimeout = 10 * time.Second

func (s *session) healthcheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "healthcheck <address>",
		Short: "Ask a running server's /healthz, where there is no curl",
		Long: `Exit with 0 if the server at this address answers 200 on /healthz, and with 1 if
not, as a container's health check must. A worker answers on its metrics_listen.`,
		Example: "  payonce healthcheck " + config.DefaultListen,
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			address, err := config.Address(args[0])
			if err != nil {
				return fail(exitUsage, "the address %w", err)
			}
			if err := askHealth(command.Context(), address); err != nil {
				return err
			}
			s.stdout.line("ok")
			return nil
		},
	}
}

func askHealth(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, healthcheckTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/healthz", nil)
	if err != nil {
		return err
	}
	// A bare transport takes no proxy from the environment, and follows no redirect.
	answer, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%s did not answer: %w", address, err)
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s; its log says why", address, answer.Status)
	}
	return nil
}
