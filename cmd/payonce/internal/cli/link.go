package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type linkFlags struct {
	sdk.LinkRequest
	amount, minimumPart, currency string
	expires                       dayFlag
}

func (s *session) linkCommand() *cobra.Command {
	var f linkFlags
	command := &cobra.Command{
		Use:   "link <reference> --amount <price>",
		Short: "Print a payment link for an order",
		Long: `Print the address of a page on which a buyer pays an order, in any way that it
offers. It lasts until the order is paid, cancelled or past --expires.
Repeated at the same price, it prints the same link, and updates the rest.`,
		Example: `  payonce link ORD-1042 --amount 25000 --description "Two pagnes"
  payonce link TERM-1-042 --amount 150000 --minimum-part 25000 --expires 2027-03-31`,
		Args: cobra.ExactArgs(1),
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, args []string) error {
			request, err := s.linkRequest(ctx, client, f, args[0])
			if err != nil {
				return err
			}
			link, err := client.CreateLink(ctx, request)
			switch {
			case err != nil:
				return linkRefusal(err)
			case s.json:
				printJSON(s.stdout, newLinkJSON(link))
			default:
				s.stdout.line("%s", link.URL)
			}
			if link.State != sdk.LinkOpen {
				s.stderr.line("This link is %s, and takes no payment.", link.State)
			}
			return nil
		}),
	}
	flags := command.Flags()
	flags.StringVar(&f.amount, "amount", "", "the order's price, such as 25000 (required)")
	flags.StringVar(&f.currency, "currency", "XOF", "the currency of the amounts")
	flags.StringVar(&f.Description, "description", "", "what is bought, shown to whoever has the link")
	flags.StringVar(&f.minimumPart, "minimum-part", "", "let the buyer pay in parts of at least so much")
	flags.StringSliceVar(&f.Accounts, "account", nil, "offer only this account; may be repeated (default: all, but no test account beside a live one)")
	flags.Var(&f.expires, "expires", "the last day to pay, as YYYY-MM-DD in --time-zone")
	flags.StringVar(&f.ReturnURL, "return-url", "", "the page's way back to the shop")
	flags.StringVar(&f.Merchant, "merchant", "", "whose order it is, if there are several merchants")
	flags.StringVar(&f.By, "by", "", "who is acting, for the audit log (default: the system's user)")
	completeFlag(command, "account", s.completeAccounts)
	s.addJSONFlag(command)
	return command
}

func (s *session) linkRequest(ctx context.Context, client *sdk.Client, f linkFlags, reference string) (r sdk.LinkRequest, err error) {
	if f.amount == "" {
		return r, fail(exitUsage, "--amount is required: the order's price, as in --amount 25000")
	}
	r = f.LinkRequest
	r.Reference, r.ExpiresAt = reference, f.expires.midnight(1, s.zone.Location)
	if r.Amount, err = parseAmount("--amount", f.amount, f.currency, "XOF"); err != nil {
		return r, err
	}
	if f.minimumPart != "" {
		if r.MinimumPart, err = parseAmount("--minimum-part", f.minimumPart, f.currency, "XOF"); err != nil {
			return r, err
		}
	}
	if r.By, err = actor(f.By); err == nil && r.Merchant == "" && len(r.Accounts) == 0 {
		r.Merchant, err = onlyMerchant(ctx, client)
	}
	return r, err
}

func onlyMerchant(ctx context.Context, client *sdk.Client) (string, error) {
	accounts, err := client.Accounts(ctx, sdk.Scope{})
	if err != nil || len(accounts) == 0 {
		return "", err
	}
	merchants := slices.Compact(mapped(accounts, func(a sdk.AccountInfo) string { return a.Merchant }))
	if len(merchants) > 1 {
		return "", fail(exitAmbiguous, "there are several merchants: choose with --merchant from %s", shorten(strings.Join(merchants, ", ")))
	}
	return merchants[0], nil
}

var linkTerms = strings.NewReplacer(
	"Amount", "--amount", "MinimumPart", "--minimum-part", "Description", "--description", "Accounts", "--account",
	"ExpiresAt", "--expires", "ReturnURL", "--return-url", "Reference", "the reference", "By", "--by",
)

// linkRefusal words the SDK's refusal in the command's terms, with the cure.
func linkRefusal(err error) error {
	field, invalid := errors.AsType[*sdk.FieldError](err)
	switch {
	case errors.Is(err, sdk.ErrWithdrawn):
		return fail(exitFailed, "the order has ended with only some parts paid, and takes no more; ask for the rest under another reference")
	case !invalid:
		return err
	case field.Field == "Config.Links.URL":
		return fail(exitUsage, "nothing serves the buyer's page yet: start payonce serve with a public_url, or the app with Config.Links.URL and package paypage")
	case field.Field == "MinimumPart" && strings.HasPrefix(field.Limit, "is not allowed"):
		return fail(exitUsage, "--minimum-part is not allowed until the shop handles parts, and says so: "+
			"staff_may_allow_parts in the server's file, or Config.Links.StaffMayAllowParts in the app")
	default:
		return fail(exitUsage, "%s %s", linkTerms.Replace(field.Field), strings.Replace(field.Limit, "and Amount", "and --amount", 1))
	}
}

func (s *session) cancelLinkCommand() *cobra.Command {
	var (
		scope scope
		flags decisionFlags
	)
	command := &cobra.Command{
		Use:   "cancel-link <reference> --why <reason>",
		Short: "Cancel an order's payment link",
		Long: `Cancel an order and its payment link. Money that still comes is held. Parts that
are already paid become a case: refund them, or dismiss it to keep them.`,
		Example: `  payonce cancel-link ORD-1042 --why "sold to someone else"`,
		Args:    cobra.ExactArgs(1),
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, args []string) error {
			decision, err := flags.decision()
			if err != nil {
				return err
			}
			link, err := findLink(ctx, client, scope, args[0])
			if err != nil {
				return err
			}
			if link.State == sdk.LinkOpen {
				if err := client.CancelLink(ctx, link.OrderRef, decision); err != nil {
					return err
				}
				link, err = findLink(ctx, client, scope, args[0])
			}
			return cmp.Or(err, s.printCancelled(link))
		}),
	}
	command.Flags().StringVar(&scope.merchant, "merchant", "", "only this merchant")
	flags.add(command, "")
	s.addJSONFlag(command)
	return command
}

func (s *session) printCancelled(link sdk.PaymentLink) error {
	switch {
	case link.State != sdk.LinkCancelled:
		return fail(exitFailed, "the link is %s, so there is nothing to cancel", link.State)
	case s.json:
		printJSON(s.stdout, newLinkJSON(link))
	case link.Remaining != link.Amount:
		s.stdout.line("The link of %s is cancelled, with %s of %s unpaid. For the parts that came, see payonce list cases.", link.Reference, link.Remaining, link.Amount)
	default:
		s.stdout.line("The link of %s is cancelled.", link.Reference)
	}
	return nil
}

// findLink returns an order's newest link.
func findLink(ctx context.Context, client *sdk.Client, scope scope, reference string) (sdk.PaymentLink, error) {
	found, err := client.Links(ctx, sdk.LinkQuery{Scope: scope.merchants(), Reference: reference, Limit: largestPage})
	switch links := found.Items; {
	case err != nil:
		return sdk.PaymentLink{}, err
	// An empty reference selects every link.
	case len(links) == 0 || reference == "":
		return sdk.PaymentLink{}, fail(exitNotFound, "the order %q has no payment link", reference)
	case slices.ContainsFunc(links, func(l sdk.PaymentLink) bool { return l.Merchant != links[0].Merchant }):
		return sdk.PaymentLink{}, fail(exitAmbiguous, "several merchants use %q: choose with --merchant", reference)
	default:
		return links[0], nil
	}
}
