package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/payonce/payonce/sdk"
)

func (s *session) schemaName() string {
	return cmp.Or(s.schema, s.getenv("PAYONCE_SCHEMA"), "payonce")
}

func (s *session) config() sdk.Config {
	return sdk.Config{DatabaseURL: s.getenv("DATABASE_URL"), Schema: s.schemaName(), ManualMigrations: true, Logger: slog.New(slog.DiscardHandler)}
}

// open connects within --connect-timeout, and never migrates.
func (s *session) open(ctx context.Context) (*sdk.Client, error) {
	config := s.config()
	if config.DatabaseURL == "" {
		return nil, fail(exitUsage, "DATABASE_URL is not set; give it the app's, such as postgres://user:password@localhost/shop")
	}
	ctx, cancel := context.WithTimeout(ctx, s.connectTimeout)
	defer cancel()
	client, err := sdk.Open(ctx, config)
	switch {
	case err == nil, errors.Is(err, sdk.ErrInvalid):
		return client, err
	case errors.Is(ctx.Err(), context.Canceled):
		return nil, ctx.Err()
	case errors.Is(err, sdk.ErrSchemaOutdated):
		return nil, fail(exitDatabase, "%w; check DATABASE_URL and --schema, then run payonce migrate", err)
	case errors.Is(err, sdk.ErrSchemaTooNew):
		return nil, fail(exitDatabase, "%w", err)
	case isFull(err):
		return nil, fail(exitDatabase, "Postgres has no connection left: raise its max_connections, or lower MaxConnections so that all your processes fit")
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fail(exitDatabase, "Postgres did not answer within %s: %s", s.connectTimeout, connectionFault(config.DatabaseURL, err))
	default:
		return nil, fail(exitDatabase, "Postgres refused DATABASE_URL: %s", connectionFault(config.DatabaseURL, err))
	}
}

// connectionFault returns why a connection failed. Drivers quote the host and the
// database, which hold pieces of a password that was not percent-encoded.
func connectionFault(url string, err error) string {
	_, rest, _ := strings.Cut(url, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return "the cause is not shown, as it may quote the password; percent-encode any @, /, ? or # in it"
	}
	return strings.TrimPrefix(errorText(err), "wait for Postgres: "+context.DeadlineExceeded.Error()+": ")
}

// connected makes a command's RunE of a function that needs the database.
func (s *session) connected(run func(ctx context.Context, client *sdk.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		client, err := s.open(command.Context())
		if err != nil {
			return err
		}
		defer client.Close()
		if err := checkScope(command, client); err != nil {
			return err
		}
		return run(command.Context(), client, args)
	}
}

func isFull(err error) bool {
	const tooManyConnections = "53300"
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	return refused && refusal.Code == tooManyConnections
}
