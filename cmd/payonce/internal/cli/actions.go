package cli

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

func (s *session) retryCommand() *cobra.Command {
	return s.actionCommand(&action{
		name: "retry", pastTense: "retried", kinds: []sdk.CaseKind{sdk.CaseDead, sdk.CaseRefund}, repeatable: true,
		sequel:   "A worker will run the work again.",
		sequelOf: map[sdk.Reason]string{sdk.ReasonRefundRefused: "A worker will ask the provider again to send the money back."},
		apply: func(ctx context.Context, client *sdk.Client, c sdk.Case, d sdk.Decision) error {
			return client.Retry(ctx, c.ID, d)
		},
	}, &cobra.Command{
		Use:   "retry {<id> | --all}",
		Short: "Run a dead handler or task again, or ask again for a refund",
		Long:  "Give a dead handler or task a new round of attempts. Work that has completed is\nnever dead, so a retry cannot credit twice. Given the case of a refund that was\nrefused or not answered, have the provider asked again: that moves money.",
		Example: `  payonce retry ORD-1042 --why "stock service is back"
  payonce retry --all --error "connection refused" --dry-run`,
	})
}

func (s *session) reprocessCommand() *cobra.Command {
	return s.actionCommand(&action{
		name: "reprocess", pastTense: "reprocessed", kinds: []sdk.CaseKind{sdk.CaseUnreadable}, repeatable: true,
		sequel: "A worker will read the webhook again; if it still cannot, the case reopens.",
		apply: func(ctx context.Context, client *sdk.Client, c sdk.Case, d sdk.Decision) error {
			return client.Reprocess(ctx, c.ID, d)
		},
	}, &cobra.Command{
		Use:   "reprocess {<id> | --all}",
		Short: "Read a stored unreadable webhook again",
		Long:  "Have a worker read an unreadable webhook again, once the adapter is fixed. A\npayment that has been settled since is a duplicate.",
		Example: `  payonce reprocess case-c04b7e91a6f3
  payonce reprocess --all --account paydunya --why "adapter upgraded"`,
	})
}

func (s *session) dismissCommand() *cobra.Command {
	return s.actionCommand(&action{
		name: "dismiss", pastTense: "dismissed", kinds: sdk.CaseKinds(), harmless: true,
		apply: func(ctx context.Context, client *sdk.Client, c sdk.Case, d sdk.Decision) error {
			return client.Dismiss(ctx, c.ID, d)
		},
	}, &cobra.Command{
		Use:     "dismiss <id> --why <reason>",
		Short:   "Close a case without crediting anything",
		Long:    "Close a case without crediting or running anything. It refunds nobody:\nsee payonce refund. Dismissing the case of a refund says that no money went back.\npayonce reopen undoes any other dismissal.",
		Example: `  payonce dismiss case-3f9a1c07b2d4 --why "a test payment"`,
	})
}

func (s *session) releaseCommand() *cobra.Command {
	var amount, currency, transactionID string
	command := s.actionCommand(&action{
		name: "release", pastTense: "released", kinds: []sdk.CaseKind{sdk.CaseHeld, sdk.CaseUnconfirmed},
		sequel:   "A worker will credit it, unless its order has been paid in the meantime.",
		sequelOf: map[sdk.Reason]string{sdk.ReasonSameMoney: "It now counts as other money; the usual rules credit it, or hold it in a new case."},
		apply: func(ctx context.Context, client *sdk.Client, c sdk.Case, d sdk.Decision) error {
			release := sdk.Release{Decision: d, TransactionID: transactionID}
			if amount != "" {
				money, err := parseAmount("--amount", amount, currency, cmp.Or(c.Currency, "XOF"))
				if err != nil {
					return err
				}
				release.Amount = &money
			}
			return client.Release(ctx, c.ID, release)
		},
	}, &cobra.Command{
		Use:   "release <id> --why <reason>",
		Short: "Credit a held or unconfirmed payment",
		Long: `Send a held or unconfirmed payment to the app's success handler, once. If it has
no amount or no transaction id, take them from the provider's dashboard.
Releasing one that is held as same_money says only that it is other money.`,
		Example: `  payonce release ORD-1042 --why "the customer paid the rest in cash"
  payonce release case-3f9a1c07b2d4 --amount 5000 --why "seen in the provider's dashboard"`,
	})
	command.Args = cobra.MatchAll(command.Args, currencyHasAmount)
	flags := command.Flags()
	flags.StringVar(&amount, "amount", "", "the amount paid, such as 5000 or 12.50, if the payment has none")
	flags.StringVar(&currency, "currency", "", "the currency of --amount, as a code or a local name such as FCFA (default: the case's, or XOF)")
	flags.StringVar(&transactionID, "transaction-id", "", "the provider's id, if the payment has none")
	return command
}

func currencyHasAmount(command *cobra.Command, _ []string) error {
	if changed := command.Flags().Changed; changed("currency") && !changed("amount") {
		return errors.New("--currency needs --amount")
	}
	return nil
}

// spacedThousands matches "25 000", with any kind of space.
var spacedThousands = regexp.MustCompile(`^\s*\d{1,3}(\pZ\d{3})+(\.\d+)?\s*$`)

// parseAmount takes an empty unit, or a local name such as "CFA", for the expected currency.
func parseAmount(flag, amount, unit, expected string) (sdk.Money, error) {
	currency, err := paytype.ParseCurrency(cmp.Or(unit, expected), expected)
	if err != nil {
		return sdk.Money{}, fail(exitUsage, "--currency is %w", err)
	}
	if spacedThousands.MatchString(amount) {
		amount = strings.Join(strings.Fields(amount), "")
	}
	money, err := sdk.ParseMoney(amount, currency)
	if err != nil {
		return sdk.Money{}, fail(exitUsage, "%s is %w", flag, err)
	}
	// "5.000" is five thousand to a French reader, and five to the parser.
	if _, fraction, found := strings.Cut(strings.TrimSpace(amount), "."); found && len(fraction) == 3 && strings.TrimSpace(amount) != money.Decimal() {
		return sdk.Money{}, fail(exitUsage, "%s %s would mean %s; write it without a thousands separator", flag, amount, money)
	}
	return money, nil
}
