package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

// openRestores returns one open case for each restore that concerns a scope.
func openRestores(ctx context.Context, client *sdk.Client, scope sdk.Scope) (restores []sdk.Case, err error) {
	for c, err := range allCases(ctx, client, sdk.CaseQuery{Scope: scope, Reason: sdk.ReasonRestored, Limit: largestPage}) {
		if err != nil {
			return nil, err
		}
		if !hasRestore(restores, c) {
			restores = append(restores, c)
		}
	}
	return restores, nil
}

// hasRestore reports whether one of the cases is about the same restore as c.
func hasRestore(cases []sdk.Case, c sdk.Case) bool {
	return slices.ContainsFunc(cases, func(other sdk.Case) bool { return other.Until.Equal(c.Until) })
}

func (s *session) restoredText(restores ...sdk.Case) string {
	periods := mapped(restores, func(c sdk.Case) string { return fmt.Sprintf("from %s to %s", s.timeCell(c.Since), s.timeCell(c.Until)) })
	return fmt.Sprintf("The database was restored, and may lack what happened %s %s.", strings.Join(periods, " and "), s.zone)
}

// withRestores says that an answer may be out of date.
func (s *session) withRestores(a answer, restores []sdk.Case) answer {
	if len(restores) == 0 || a.Outcome == outcomeRestored {
		return a
	}
	a.Text += " " + s.restoredText(restores...)
	first := "first reconcile that period and record its refunds again, as payonce show " + restores[0].ID + " says"
	if a.Outcome == outcomeUnknown {
		a.Next = askProvider
	}
	a.Next = joinNonEmpty("; then ", first, a.Next)
	return a
}

func addRestoreFlag(command *cobra.Command, despite *bool) {
	command.Flags().BoolVar(despite, "despite-restore", false, "act although the case of a restore is open, so that a refund may be missing")
}

// stopAtRestore keeps a command from crediting or refunding on records that may
// lack a period, unless the person has said to go on. It names the period either way.
func (s *session) stopAtRestore(ctx context.Context, client *sdk.Client, merchants []string, goOn bool) error {
	restores, err := openRestores(ctx, client, sdk.OnlyMerchants(merchants...))
	if err != nil || len(restores) == 0 {
		return err
	}
	if goOn {
		s.stderr.line("%s", s.restoredText(restores...))
		return nil
	}
	return fail(exitUsage, "nothing was done. %s Money may have gone back in that time, and a new refund just like a forgotten one would be taken for it. "+
		"Follow payonce show %s, or check the provider's dashboard and add --despite-restore", s.restoredText(restores...), restores[0].ID)
}
