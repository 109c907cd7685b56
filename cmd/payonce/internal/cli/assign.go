package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

func (s *session) assignCommand() *cobra.Command {
	var reference, transactionID string
	command := s.actionCommand(&action{
		name: "assign", pastTense: "assigned", kinds: []sdk.CaseKind{sdk.CaseHeld, sdk.CaseUnconfirmed},
		sequel: "A worker will credit it, unless that order is paid or costs another amount.",
		apply: func(ctx context.Context, client *sdk.Client, c sdk.Case, d sdk.Decision) error {
			return client.Assign(ctx, c.ID, sdk.Assignment{Decision: d, Reference: reference, TransactionID: transactionID})
		},
	}, &cobra.Command{
		Use:   "assign <id> --to <reference> --why <reason>",
		Short: "Give a payment without an order to one",
		Long: `Say which order a payment is for, such as one to the shop's printed QR code. The
order need not be declared. The usual rules then credit the payment, or hold it.`,
		Example: `  payonce assign T_V3TFOUE7VU --to ORD-1042 --why "the customer showed the receipt"`,
	})
	flags := command.Flags()
	flags.StringVar(&reference, "to", "", "the order's `reference` (required)")
	flags.StringVar(&transactionID, "transaction-id", "", "the id that its webhook would carry, if the payment has none")
	cobra.CheckErr(command.MarkFlagRequired("to"))
	return command
}
