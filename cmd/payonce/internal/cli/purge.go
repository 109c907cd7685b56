package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type purgeJSON struct {
	Before time.Time `json:"before"`
	Rows   int64     `json:"rows"`
}

func (s *session) purgeCommand() *cobra.Command {
	var before dayFlag
	var confirmed bool
	command := &cobra.Command{
		Use:   "purge --before <day> --yes",
		Short: "Erase old payloads and payer details",
		Long: `Erase the payloads, headers, addresses and payer details of settled history,
archived or not, for good. Amounts, verdicts and claims stay, so a replay is still
a duplicate.`,
		Example: "  payonce purge --before 2026-01-01 --yes",
		Args:    cobra.NoArgs,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, _ []string) error {
			if !confirmed {
				return fail(exitUsage, "a purge cannot be undone; add --yes to erase the payloads from before %s", &before)
			}
			progress := s.startProgress()
			options := sdk.PurgeOptions{
				Before:   before.midnight(0, s.zone.Location),
				Progress: func(rows int64) { progress.report("Purged %s so far.", count(rows, "row")) },
			}
			rows, err := client.Purge(ctx, options)
			switch {
			case err != nil:
				return fmt.Errorf("stopped after %s; run it again to go on: %w", count(rows, "row"), err)
			case s.json:
				printJSON(s.stdout, purgeJSON{Before: options.Before.UTC(), Rows: rows})
			default:
				s.stdout.line("Purged %s from before %s (%s).", count(rows, "row"), &before, s.zone)
			}
			return nil
		}),
	}
	command.Flags().Var(&before, "before", "the first day to keep, as YYYY-MM-DD in --time-zone")
	command.Flags().BoolVar(&confirmed, "yes", false, "confirm the purge")
	cobra.CheckErr(command.MarkFlagRequired("before"))
	s.addJSONFlag(command)
	return command
}
