package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type refundJSON struct {
	ID              string           `json:"id"`
	Account         string           `json:"account"`
	AccountKey      string           `json:"account_key"`
	Merchant        string           `json:"merchant"`
	TransactionID   string           `json:"transaction_id"`
	Reference       string           `json:"reference"`
	State           sdk.RefundState  `json:"state"`
	Source          sdk.RefundSource `json:"source"`
	Amount          *moneyJSON       `json:"amount"`
	Kept            *moneyJSON       `json:"kept"`
	ReturnedFee     *moneyJSON       `json:"returned_fee"`
	Key             string           `json:"key"`
	OutsideProvider bool             `json:"outside_provider"`
	By              string           `json:"by"`
	Why             string           `json:"why"`
	Detail          string           `json:"detail"`
	RequestedAt     *time.Time       `json:"requested_at"`
	RefundedAt      *time.Time       `json:"refunded_at"`
	Test            bool             `json:"test"`
}

func newRefundJSON(r sdk.Refund) refundJSON {
	return refundJSON{
		ID: r.ID, Account: r.Account, AccountKey: r.AccountKey, Merchant: r.Merchant, TransactionID: r.TransactionID, Reference: r.Reference,
		State: r.State, Source: r.Source, Amount: newMoneyJSON(r.Amount), Kept: newMoneyJSON(r.Kept), Key: r.Key, OutsideProvider: r.OutsideProvider,
		ReturnedFee: newMoneyJSON(r.ReturnedFee), By: r.By, Why: r.Why, Detail: r.Detail, RequestedAt: newTimeJSON(r.RequestedAt), RefundedAt: newTimeJSON(r.RefundedAt), Test: r.Test,
	}
}

type refundListJSON struct {
	Refunds []refundJSON `json:"refunds"`
	More    bool         `json:"more"`
}

func (s *session) listRefundsCommand() *cobra.Command {
	var (
		scope  scope
		period period
		limit  uint
		state  = choiceFlag[sdk.RefundState]{allowed: []sdk.RefundState{sdk.RefundPending, sdk.RefundUnanswered, sdk.RefundDone, sdk.RefundRefused}}
	)
	command := &cobra.Command{
		Use:     "refunds",
		Short:   "List refunds, newest first",
		Long:    "List refunds, newest first. A refund counts on the day it went back or,\nuntil then, on the day it was asked for.",
		Example: "  payonce list refunds --from 2026-03-01 --to 2026-03-31 --limit 0",
		Args:    cobra.NoArgs,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, _ []string) error {
			from, until, err := period.bounds(s.zone.Location)
			if err != nil {
				return err
			}
			refunds, more, err := take(allPages(func(cursor string) (sdk.Page[sdk.Refund], error) {
				return client.Refunds(ctx, sdk.RefundQuery{
					Scope: scope.merchants(), Account: scope.account, State: state.one(), From: from, Until: until, Limit: pageSize(limit), Cursor: cursor,
				})
			}), limit, s.startProgress())
			switch {
			case err != nil:
				return err
			case s.json:
				printJSON(s.stdout, refundListJSON{Refunds: mapped(refunds, newRefundJSON), More: more})
			case len(refunds) == 0:
				s.stdout.line("No refund matches.")
			default:
				s.printRefunds(refunds)
				s.noteMore(more)
			}
			return nil
		}),
	}
	s.addScopeFlags(command, &scope)
	period.addFlags(command)
	state.add(command, "state", "only this state")
	addLimitFlag(command, &limit)
	s.addJSONFlag(command)
	return command
}

func (s *session) printRefunds(refunds []sdk.Refund) {
	s.stdout.table(
		[]string{s.timeHeader("REFUND"), "ACCOUNT", "TRANSACTION", "REFERENCE", "AMOUNT", "STATE", "SOURCE", "KEY", "WHY"},
		mapped(refunds, func(r sdk.Refund) []string {
			source := string(r.Source)
			if r.OutsideProvider {
				source += " (outside)"
			}
			return []string{
				s.timeCell(r.CountedAt()), r.Account, r.TransactionID, r.Reference, moneyCell(r.Amount, r.Test),
				joinNonEmpty(": ", string(r.State), shorten(r.Detail)), source, r.Key, joinNonEmpty(": ", r.By, shorten(r.Why)),
			}
		}))
}
