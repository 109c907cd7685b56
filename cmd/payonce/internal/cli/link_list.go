package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type linkJSON struct {
	URL         string            `json:"url"`
	Merchant    string            `json:"merchant"`
	Reference   string            `json:"reference"`
	State       sdk.LinkState     `json:"state"`
	Amount      *moneyJSON        `json:"amount"`
	Remaining   *moneyJSON        `json:"remaining"`
	MinimumPart *moneyJSON        `json:"minimum_part"`
	Description string            `json:"description"`
	AccountKeys []string          `json:"account_keys"`
	ReturnURL   string            `json:"return_url"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	CreatedAt   time.Time         `json:"created_at"`
	ExpiresAt   *time.Time        `json:"expires_at"`
}

func newLinkJSON(l sdk.PaymentLink) linkJSON {
	return linkJSON{
		URL: l.URL, Merchant: l.Merchant, Reference: l.Reference, State: l.State, Description: l.Description, AccountKeys: asStrings(l.AccountKeys),
		Amount: newMoneyJSON(l.Amount), Remaining: newMoneyJSON(l.Remaining), MinimumPart: newMoneyJSON(l.MinimumPart),
		ReturnURL: l.ReturnURL, Metadata: l.Metadata, CreatedAt: l.CreatedAt.UTC(), ExpiresAt: newTimeJSON(l.ExpiresAt),
	}
}

type linkListJSON struct {
	Links []linkJSON `json:"links"`
	More  bool       `json:"more"`
}

func (s *session) listLinksCommand() *cobra.Command {
	var (
		scope     scope
		reference string
		limit     uint
	)
	command := &cobra.Command{
		Use:     "links",
		Short:   "List payment links, newest first",
		Example: "  payonce list links\n  payonce list links --reference ORD-1042 --json",
		Args:    cobra.NoArgs,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, _ []string) error {
			links, more, err := take(allPages(func(cursor string) (sdk.Page[sdk.PaymentLink], error) {
				return client.Links(ctx, sdk.LinkQuery{Scope: scope.merchants(), Reference: reference, Limit: pageSize(limit), Cursor: cursor})
			}), limit, s.startProgress())
			switch {
			case err != nil:
				return err
			case s.json:
				printJSON(s.stdout, linkListJSON{Links: mapped(links, newLinkJSON), More: more})
			case len(links) == 0:
				s.stdout.line("No link matches.")
			default:
				s.stdout.table([]string{s.timeHeader("CREATED"), "MERCHANT", "REFERENCE", "STATE", "AMOUNT", "REMAINING", "EXPIRES", "URL"}, mapped(links, s.linkRow))
				s.noteMore(more)
			}
			return nil
		}),
	}
	command.Flags().StringVar(&scope.merchant, "merchant", "", "only this merchant")
	command.Flags().StringVar(&reference, "reference", "", "only this order")
	addLimitFlag(command, &limit)
	s.addJSONFlag(command)
	return command
}

func (s *session) linkRow(l sdk.PaymentLink) []string {
	var expires string
	if !l.ExpiresAt.IsZero() {
		expires = s.timeCell(l.ExpiresAt)
	}
	return []string{s.timeCell(l.CreatedAt), l.Merchant, l.Reference, string(l.State), amountCell(l.Amount), amountCell(l.Remaining), expires, l.URL}
}
