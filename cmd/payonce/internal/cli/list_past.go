package cli

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type closedCaseJSON struct {
	caseJSON
	Verdict    sdk.Verdict  `json:"verdict"`
	By         string       `json:"by"`
	Why        string       `json:"why"`
	ClosedAt   time.Time    `json:"closed_at"`
	ReopenedAt *time.Time   `json:"reopened_at"`
	Obstacle   sdk.Obstacle `json:"obstacle"`
}

func newClosedCaseJSON(c sdk.ClosedCase) closedCaseJSON {
	return closedCaseJSON{
		caseJSON: newCaseJSON(c.Case), Verdict: c.Verdict, By: c.By, Why: c.Why,
		ClosedAt: c.ClosedAt.UTC(), ReopenedAt: newTimeJSON(c.ReopenedAt), Obstacle: c.Obstacle,
	}
}

type closedListJSON struct {
	Cases []closedCaseJSON `json:"cases"`
	More  bool             `json:"more"`
}

func allClosedCases(ctx context.Context, client *sdk.Client, query sdk.CaseQuery) iter.Seq2[sdk.ClosedCase, error] {
	return allPages(func(cursor string) (sdk.Page[sdk.ClosedCase], error) {
		query.Cursor = cursor
		return client.ClosedCases(ctx, query)
	})
}

func (s *session) listClosedCommand() *cobra.Command {
	var (
		scope scope
		limit uint
		kind  = choiceFlag[sdk.CaseKind]{allowed: sdk.CaseKinds()}
	)
	command := &cobra.Command{
		Use:     "closed",
		Short:   "List the cases that people have closed, latest first",
		Long:    "List the cases that people have closed, with who did what and why. payonce reopen\nundoes a dismissal.",
		Example: "  payonce list closed\n  payonce list closed --kind held --merchant shop-42",
		Args:    cobra.NoArgs,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, _ []string) error {
			cases, more, err := take(allClosedCases(ctx, client, sdk.CaseQuery{
				Scope: scope.merchants(), Account: scope.account, Kind: kind.one(), Limit: pageSize(limit),
			}), limit, s.startProgress())
			switch {
			case err != nil:
				return err
			case s.json:
				printJSON(s.stdout, closedListJSON{Cases: mapped(cases, newClosedCaseJSON), More: more})
			case len(cases) == 0:
				s.stdout.line("No closed case matches.")
			default:
				s.printClosedCases(s.stdout, cases)
				s.noteMore(more)
			}
			return nil
		}),
	}
	s.addScopeFlags(command, &scope)
	kind.add(command, "kind", "only this kind")
	addLimitFlag(command, &limit)
	s.addJSONFlag(command)
	return command
}

func (s *session) printClosedCases(to *printer, cases []sdk.ClosedCase) {
	to.table(
		[]string{"CASE", "KIND", s.timeHeader("CLOSED"), "ACCOUNT", "TRANSACTION", "REFERENCE", "AMOUNT", "DECISION", "BY", "WHY"},
		mapped(cases, func(c sdk.ClosedCase) []string {
			decision := string(c.Verdict)
			if !c.ReopenedAt.IsZero() {
				decision += ", then reopened"
			}
			return []string{
				c.ID, joinNonEmpty(": ", string(c.Kind), c.Work), s.timeCell(c.ClosedAt), c.Account, c.TransactionID, c.Reference,
				moneyCell(c.Amount, c.Test), decision, c.By, shorten(c.Why),
			}
		}))
}

type refusedJSON struct {
	eventJSON
	Requests int `json:"requests"`
}

type refusedListJSON struct {
	Webhooks []refusedJSON `json:"webhooks"`
	More     bool          `json:"more"`
}

func (s *session) listRefusedCommand() *cobra.Command {
	var (
		scope scope
		limit uint
	)
	command := &cobra.Command{
		Use:     "refused",
		Short:   "List the webhooks that were not answered 200, newest first",
		Long:    "List the webhooks that were not answered 200, with the cause. Anyone may have sent\none, so the payment that it names is only its sender's word.",
		Example: "  payonce list refused --account wave",
		Args:    cobra.NoArgs,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, _ []string) error {
			refused, more, err := take(allPages(func(cursor string) (sdk.Page[sdk.RefusedWebhook], error) {
				return client.RefusedWebhooks(ctx, sdk.WebhookQuery{Scope: scope.merchants(), Account: scope.account, Limit: pageSize(limit), Cursor: cursor})
			}), limit, s.startProgress())
			switch {
			case err != nil:
				return err
			case s.json:
				printJSON(s.stdout, refusedListJSON{Webhooks: mapped(refused, newRefusedJSON), More: more})
			case len(refused) == 0:
				s.stdout.line("No webhook was refused.")
			default:
				s.stdout.table([]string{s.timeHeader("AT"), "ACCOUNT", "VERDICT", "FROM", "TRANSACTION", "REFERENCE", "CAUSE"}, mapped(refused, s.refusedRow))
				s.noteMore(more)
			}
			return nil
		}),
	}
	s.addScopeFlags(command, &scope)
	addLimitFlag(command, &limit)
	s.addJSONFlag(command)
	return command
}

// newRefusedJSON leaves out what may hold a phone number: show --payloads has it.
func newRefusedJSON(w sdk.RefusedWebhook) refusedJSON {
	event := newEventJSON(w.Event)
	event.Request.Query, event.Request.Headers, event.Request.Body = "", nil, nil
	return refusedJSON{eventJSON: event, Requests: w.Requests}
}

func (s *session) refusedRow(w sdk.RefusedWebhook) []string {
	verdict, from := string(w.Verdict), ""
	if w.Requests > 1 {
		verdict += " ×" + strconv.Itoa(w.Requests)
	}
	if w.Request.ClientAddr.IsValid() {
		from = fmt.Sprint(w.Request.ClientAddr)
	}
	return []string{s.timeCell(w.At), w.Account, verdict, from, w.TransactionID, w.Reference, shorten(w.Detail)}
}
