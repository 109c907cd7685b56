package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type retireJSON struct {
	Account string `json:"account"`
	Retired bool   `json:"retired"`
}

func (s *session) retireCommand() *cobra.Command {
	var who decisionFlags
	command := &cobra.Command{
		Use:   "retire <account> --why <reason>",
		Short: "Stop waiting for an account that the app no longer has",
		Long: `Say that an account is gone for good, once it is removed from the app. Workers
stop waiting for its keys, and a payment that may have been made becomes a case.
Its payments and cases stay. If the app supplies it again, it comes back.`,
		Example:           `  payonce retire shop-42-wave --why "the seller has left"`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: s.completeAccounts,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, args []string) error {
			decision, err := who.decision()
			if err != nil {
				return err
			}
			if err := client.RetireAccount(ctx, args[0], decision); err != nil {
				return err
			}
			if s.json {
				printJSON(s.stdout, retireJSON{Account: args[0], Retired: true})
			} else {
				s.stdout.line("Retired %s. A process that is still configured with it goes on using it.", args[0])
			}
			return nil
		}),
	}
	who.add(command, "")
	s.addJSONFlag(command)
	return command
}
