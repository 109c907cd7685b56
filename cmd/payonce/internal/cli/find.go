package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type candidatesJSON struct {
	Payments []paymentJSON       `json:"payments"`
	Orders   []declaredOrderJSON `json:"orders"`
	More     bool                `json:"more"`
}

type declaredOrderJSON struct {
	Merchant   string     `json:"merchant"`
	Reference  string     `json:"reference"`
	Account    string     `json:"account"`
	Amount     *moneyJSON `json:"amount"`
	DeclaredAt time.Time  `json:"declared_at"`
}

func newDeclaredOrderJSON(o sdk.DeclaredOrder) declaredOrderJSON {
	return declaredOrderJSON{Merchant: o.Merchant, Reference: o.Reference, Account: o.Account, Amount: newMoneyJSON(o.Amount), DeclaredAt: o.DeclaredAt.UTC()}
}

func (s *session) findCommand() *cobra.Command {
	var (
		scope scope
		limit uint16
	)
	command := &cobra.Command{
		Use:   "find <text>",
		Short: "List candidates for what a customer says",
		Long: `List the payments and the unpaid orders that a customer may mean, closest first.

The text is an order's reference or number, a transaction id, a receipt, or the
payer's phone number, name or email, with or without an amount. Capitals, accents,
spaces and a country's prefix do not matter. Other commands need an exact id.`,
		Example: `  payonce find ord 1042
  payonce find "07 00 00 00 00" 25000
  payonce find "Awa Koné"`,
		Args: cobra.MinimumNArgs(1),
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, args []string) error {
			found, err := client.Find(ctx, sdk.FindQuery{
				Text: strings.Join(args, " "), Scope: scope.merchants(), Account: scope.account, Limit: int(limit),
			})
			switch {
			case err != nil:
				return err
			case s.json:
				printJSON(s.stdout, candidatesJSON{
					Payments: mapped(found.Payments, newPaymentJSON), Orders: mapped(found.Orders, newDeclaredOrderJSON), More: found.More,
				})
			case len(found.Payments)+len(found.Orders) == 0:
				s.stdout.line("Nothing matches.")
			default:
				s.printCandidates(found)
				s.noteMore(found.More)
			}
			return nil
		}),
	}
	s.addScopeFlags(command, &scope)
	command.Flags().Uint16Var(&limit, "limit", 20, "show at most this `number` of payments, and of orders")
	s.addJSONFlag(command)
	return command
}

func (s *session) printCandidates(found sdk.Candidates) {
	rows := mapped(found.Payments, func(p sdk.Payment) []string {
		return []string{
			s.timeCell(p.CountedAt()), p.Account, p.TransactionID, p.Reference, joinNonEmpty(" ", shorten(p.Payer.Name), p.Payer.Phone), moneyCell(p.Amount, p.Test), stateCell(p),
		}
	})
	for _, o := range found.Orders {
		rows = append(rows, []string{s.timeCell(o.DeclaredAt), o.Account, "", o.Reference, "", amountCell(o.Amount), "declared"})
	}
	s.stdout.table([]string{s.timeHeader("TIME"), "ACCOUNT", "TRANSACTION", "REFERENCE", "PAYER", "AMOUNT", "STATE"}, rows)
}
