package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type showJSON struct {
	answer
	Payments  []paymentJSON `json:"payments"`
	Refunds   []refundJSON  `json:"refunds"`
	Cases     []caseJSON    `json:"cases"`
	Events    []eventJSON   `json:"events"`
	Truncated bool          `json:"truncated"`
}

func (s *session) showCommand() *cobra.Command {
	var scope scope
	var payloads bool
	command := &cobra.Command{
		Use:   "show <id>",
		Short: `Answer "I paid and got nothing"`,
		Long: `Say in one line what became of a payment, then tell its whole story.

<id> is an order reference, a transaction id, the payer's receipt number or a
case id, in full. Archived history is searched too.`,
		Example: "  payonce show ORD-1042\n  payonce show cos-18qq25rgr100a --payloads",
		Args:    cobra.ExactArgs(1),
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, args []string) error {
			timeline, id, err := findTimeline(ctx, client, scope, args[0])
			if err != nil {
				return err
			}
			if !payloads {
				for i := range timeline.Events {
					timeline.Events[i].Request = nil
				}
			}
			if len(timeline.Merchants) > 1 {
				return fail(exitAmbiguous, "several merchants use %q: choose with --merchant from %s", args[0], strings.Join(timeline.Merchants, ", "))
			}
			if len(timeline.Orders) > 1 {
				return fail(exitAmbiguous, "%q leads to several orders: show one of %q", id, timeline.Orders)
			}
			answer := s.withUntold(s.answerFor(timeline, id), timeline.Tasks)
			concerned := scope.merchants()
			if len(timeline.Merchants) == 1 {
				concerned = sdk.OnlyMerchants(timeline.Merchants...)
			}
			restores, err := openRestores(ctx, client, concerned)
			if err != nil {
				return err
			}
			s.printTimeline(s.withRestores(answer, restores), timeline)
			if answer.Outcome == outcomeUnknown {
				return fail(exitNotFound, "%q was not found", args[0])
			}
			return nil
		}),
	}
	s.addScopeFlags(command, &scope)
	command.Flags().BoolVar(&payloads, "payloads", false, "also print the stored webhooks, with their secrets masked")
	s.addJSONFlag(command)
	return command
}

// findTimeline also takes a case id, and a name pasted with spaces around it. It
// returns the name under which the timeline was found.
func findTimeline(ctx context.Context, client *sdk.Client, scope scope, id string) (sdk.Timeline, string, error) {
	query := sdk.TimelineQuery{Search: id, Scope: scope.merchants(), Account: scope.account}
	timeline, err := client.Timeline(ctx, query)
	if err != nil || hasName(timeline, id) {
		return timeline, id, err
	}
	if trimmed := strings.TrimSpace(id); trimmed != id {
		return findTimeline(ctx, client, scope, trimmed)
	}
	cases, err := casesNamed(ctx, client, scope, id)
	if err != nil || len(cases) == 0 {
		return timeline, id, err
	}
	c := cases[0]
	query.Search, query.Scope = cmp.Or(c.Reference, c.TransactionID), sdk.OnlyMerchants(c.Merchant)
	if query.Search == "" {
		timeline.Cases = cases
		return timeline, id, nil
	}
	timeline, err = client.Timeline(ctx, query)
	return timeline, cmp.Or(c.TransactionID, c.Reference), err
}

// hasName reports whether id names an order or a payment. The SDK also finds an
// unreadable webhook by its case's id, but without the rest of its order.
func hasName(t sdk.Timeline, id string) bool {
	return slices.ContainsFunc(t.Events, func(e sdk.Event) bool { return e.Reference == id || e.TransactionID == id }) ||
		slices.ContainsFunc(t.Payments, func(p sdk.Payment) bool { return p.Reference == id || p.TransactionID == id || p.Receipt == id })
}

func isKnown(t sdk.Timeline) bool { return len(t.Events)+len(t.Payments)+len(t.Cases) > 0 }

func (s *session) printTimeline(answer answer, t sdk.Timeline) {
	if s.json {
		printJSON(s.stdout, showJSON{
			answer: answer, Truncated: t.Truncated, Refunds: mapped(t.Refunds, newRefundJSON),
			Payments: mapped(t.Payments, newPaymentJSON), Cases: mapped(t.Cases, newCaseJSON), Events: mapped(t.Events, newEventJSON),
		})
		return
	}
	s.printAnswer(answer)
	if t.Status != nil && len(t.Status.Metadata) > 0 {
		s.printMetadata(t.Status.Metadata)
	}
	if len(t.Payments) > 0 {
		s.stdout.line("")
		s.printPayments(t.Payments)
	}
	if len(t.Refunds) > 0 {
		s.stdout.line("")
		s.printRefunds(t.Refunds)
	}
	if len(t.Cases) > 0 {
		s.stdout.line("")
		s.printCases(s.stdout, t.Cases)
	}
	if len(t.Events) > 0 {
		s.stdout.line("")
		s.stdout.table([]string{s.timeHeader("TIME"), "EVENT", "VERDICT", "ACCOUNT", "TRANSACTION", "DETAIL"}, s.eventRows(t.Events))
	}
	if t.Truncated {
		s.stdout.line("Older events are left out.")
	}
	for _, event := range t.Events {
		if event.Request != nil {
			s.printRequest(event)
		}
	}
}

func (s *session) printAnswer(answer answer) {
	s.stdout.line("%s", answer.Text)
	if answer.Next != "" {
		s.stdout.line("Next: %s", answer.Next)
	}
}

func (s *session) printMetadata(metadata map[string]string) {
	s.stdout.line("")
	s.stdout.table([]string{"METADATA", "VALUE"}, mapped(slices.Sorted(maps.Keys(metadata)), func(key string) []string { return []string{key, metadata[key]} }))
}

// eventRows folds a run of identical webhooks into the row of the first.
func (s *session) eventRows(events []sdk.Event) (rows [][]string) {
	for len(events) > 0 {
		e, copies := events[0], 1
		for copies < len(events) && sameWebhook(e, events[copies]) {
			copies++
		}
		verdict, detail := string(e.Verdict), e.Detail
		if copies > 1 {
			verdict += fmt.Sprintf(" ×%d", copies)
		}
		if e.Kind == sdk.EventAttempt && e.Verdict == sdk.VerdictWaiting {
			detail = fmt.Sprintf("the %s step is due", detail)
			if e.Detail == "link_date" {
				detail = "the link reaches its date"
			}
		}
		rows = append(rows, []string{
			s.timeCell(e.At), string(e.Kind), verdict, e.Account, e.TransactionID, joinNonEmpty(": ", e.By, amountCell(e.Amount), detail),
		})
		events = events[copies:]
	}
	return rows
}

func sameWebhook(a, b sdk.Event) bool {
	a.At, a.Request = b.At, b.Request
	return a.Kind == sdk.EventWebhook && a == b
}

// printRequest marks each line, so that a payload cannot pass for the command's
// own words.
func (s *session) printRequest(e sdk.Event) {
	r := e.Request
	s.stdout.line("")
	s.stdout.line("Webhook of %s, %s, %s:", s.timeCell(e.At), e.Verdict, count(r.BodySize, "byte"))
	if r.Body == nil {
		s.stdout.line("  The payload was purged or not kept.")
		return
	}
	s.stdout.line("  | %s %s from %s", r.Method, joinNonEmpty("?", "/"+r.SubPath, r.Query), r.ClientAddr)
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		s.stdout.line("  | %s: %s", name, strings.Join(r.Header[name], ", "))
	}
	s.stdout.line("  |")
	for line := range strings.Lines(string(r.Body)) {
		s.stdout.line("  | %s", strings.TrimRight(line, "\r\n"))
	}
}
