package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type migrateJSON struct {
	Schema  string `json:"schema"`
	Version int    `json:"version"`
	Changed bool   `json:"changed"`
}

func (s *session) migrateCommand() *cobra.Command {
	var printSQL bool
	var after uint
	command := &cobra.Command{
		Use:   "migrate",
		Short: "Create or upgrade the schema",
		Long: `Create or upgrade the schema. It is safe to repeat. Before an upgrade, stop the
processes of the earlier release: it refuses while one of their workers is alive.

With --sql it prints the statements instead, and needs no database.`,
		Example: `  payonce migrate
  payonce migrate --sql | psql -v ON_ERROR_STOP=1 "$DATABASE_URL"
  payonce migrate --sql --after 1 > upgrade.sql`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case printSQL:
				return s.printMigrations(after)
			case command.Flags().Changed("after"):
				return fail(exitUsage, "--after needs --sql")
			default:
				return s.migrate(command.Context())
			}
		},
	}
	command.Flags().BoolVar(&printSQL, "sql", false, "print the SQL and change nothing")
	command.Flags().UintVar(&after, "after", 0, "with --sql, print only the versions after this `version`")
	s.addJSONFlag(command)
	command.MarkFlagsMutuallyExclusive("sql", "json")
	return command
}

func (s *session) printMigrations(after uint) error {
	migrations, err := sdk.Migrations(s.schemaName())
	for _, m := range migrations {
		if uint(m.Version) > after {
			fmt.Fprintf(s.stdout, "-- payonce schema %s, version %d\nBEGIN;\n%s;\nCOMMIT;\n", s.schemaName(), m.Version, strings.TrimRight(m.SQL, "; \n"))
		}
	}
	return err
}

func (s *session) migrate(ctx context.Context) error {
	// Opening twice keeps --connect-timeout from cutting a long migration short.
	client, err := s.open(ctx)
	outdated := errors.Is(err, sdk.ErrSchemaOutdated)
	if outdated {
		s.stderr.line("Migrating schema %s.", s.schemaName())
		config := s.config()
		config.ManualMigrations, config.Logger = false, slog.New(slog.NewTextHandler(s.stderr, nil))
		client, err = sdk.Open(ctx, config)
	}
	if err != nil {
		return err
	}
	defer client.Close()
	health, err := client.Health(ctx)
	switch {
	case err != nil:
		return err
	case s.json:
		printJSON(s.stdout, migrateJSON{Schema: s.schemaName(), Version: health.SchemaVersion, Changed: outdated})
	case outdated:
		s.stdout.line("Schema %s is now at version %d.", s.schemaName(), health.SchemaVersion)
	default:
		s.stdout.line("Schema %s is up to date, at version %d.", s.schemaName(), health.SchemaVersion)
	}
	return nil
}
