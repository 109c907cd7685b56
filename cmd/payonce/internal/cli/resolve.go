package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// casesNamed returns the open cases that have exactly this case id, transaction
// id or reference.
func casesNamed(ctx context.Context, client *sdk.Client, scope scope, id string) ([]sdk.Case, error) {
	// To the SDK, an empty search means every case.
	if strings.TrimSpace(id) == "" {
		return nil, fail(exitUsage, "the id is empty")
	}
	var cases []sdk.Case
	for c, err := range allCases(ctx, client, sdk.CaseQuery{Scope: scope.merchants(), Account: scope.account, Search: id, Limit: largestPage}) {
		if err != nil {
			return nil, err
		}
		if id == c.ID || id == c.TransactionID || id == c.Reference || id == c.Receipt {
			cases = append(cases, c)
		}
	}
	return cases, nil
}

// resolveCase returns the one open case that id names and the action applies to.
func (s *session) resolveCase(ctx context.Context, client *sdk.Client, a *action, id string) (sdk.Case, error) {
	named, err := casesNamed(ctx, client, a.scope, id)
	if err != nil {
		return sdk.Case{}, err
	}
	if a.caseIDOnly {
		named = slices.DeleteFunc(named, func(c sdk.Case) bool { return c.ID != id })
	}
	fitting := slices.DeleteFunc(slices.Clone(named), func(c sdk.Case) bool { return !a.fits(c) })
	timeline, err := client.Timeline(ctx, sdk.TimelineQuery{Search: id, Scope: a.scope.merchants(), Account: a.scope.account})
	switch {
	case err != nil:
		return sdk.Case{}, err
	case len(fitting) > 1:
		s.printCases(s.stderr, fitting)
		return sdk.Case{}, fail(exitAmbiguous, "%q names %d cases, so nothing was done; choose one with payonce %s --case <case id>", id, len(fitting), a.name)
	case len(fitting) == 1 && fitting[0].ID == id && hasName(timeline, id) && !a.caseIDOnly:
		s.printCases(s.stderr, fitting)
		return sdk.Case{}, fail(exitAmbiguous, "%q is this case's id and also names an order or a payment, so nothing was done; add --case if you mean the case", id)
	case len(fitting) == 1:
		return fitting[0], nil
	case len(named) > 0:
		return sdk.Case{}, fail(exitNotFound, "nothing to %s: case %s is %s, not %s", a.name, named[0].ID, named[0].Kind, strings.Join(asStrings(a.kinds), " or "))
	case isKnown(timeline):
		return sdk.Case{}, fail(exitNotFound, "nothing to %s: %q names no open case. %s", a.name, id, s.answerFor(timeline, id).Text)
	default:
		return sdk.Case{}, fail(exitNotFound, "nothing to %s: %q names no open case; see payonce list cases", a.name, id)
	}
}

// resolveRefs returns what to ask the provider for: one payment, or an order's attempts, oldest first.
func resolveRefs(ctx context.Context, client *sdk.Client, account, id string) ([]sdk.Ref, error) {
	timeline, name, err := findTimeline(ctx, client, scope{account: account}, id)
	if err != nil {
		return nil, err
	}
	for _, c := range timeline.Cases {
		if c.ID == strings.TrimSpace(id) && c.TransactionID != "" {
			return []sdk.Ref{{TransactionID: c.TransactionID}}, nil
		}
	}
	for _, p := range timeline.Payments {
		if p.Receipt == name && p.Reference != name {
			return []sdk.Ref{{TransactionID: p.TransactionID}}, nil
		}
	}
	if timeline.Status == nil || slices.ContainsFunc(timeline.Events, func(e sdk.Event) bool { return e.TransactionID == name }) {
		return []sdk.Ref{{TransactionID: name}}, nil
	}
	var refs []sdk.Ref
	for _, a := range timeline.Status.Attempts {
		// The timeline has only this account's events, under any name that it has had.
		if slices.ContainsFunc(timeline.Events, func(e sdk.Event) bool { return e.AccountKey == a.AccountKey }) {
			refs = append(refs, narrowRef(a.TransactionID, a.Reference))
		}
	}
	if len(refs) > 0 {
		return refs, nil
	}
	// Only webhooks have named it, and one that was forged proves nothing.
	for _, e := range timeline.Events {
		if ref := narrowRef(e.TransactionID, e.Reference); e.Reference == name && e.Verdict != sdk.VerdictNotAuthentic && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	if len(refs) == 0 {
		refs = []sdk.Ref{{TransactionID: name}}
	}
	return refs, nil
}

func narrowRef(transactionID, reference string) sdk.Ref {
	if transactionID != "" {
		return sdk.Ref{TransactionID: transactionID}
	}
	return sdk.Ref{Reference: reference}
}
