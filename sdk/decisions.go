package sdk

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/decisions"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Decision is who acts and why. Both go to the audit log.
type Decision struct {
	By  string `validate:"notblank,key"`
	Why string `validate:"notblank,max=1000"`

	// Scope limits what may be acted on.
	Scope Scope
}

func (d Decision) signed() stage.Decision { return stage.Decision{By: d.By, Why: d.Why} }

// Release is a decision to credit a payment.
type Release struct {
	Decision

	// Amount is required if the case has none. It cannot overrule the provider's.
	// Its unit may be a local name of [Case.Currency], such as "FCFA".
	Amount *Money `validate:"-"`

	// TransactionID is required if the case has none. Take it from the provider's
	// dashboard: it is what makes a later webhook a duplicate.
	TransactionID string `validate:"key"`
}

// Release sends a held or unconfirmed payment to the success handler. However
// often it is called, the payment is credited once; later calls get
// [ErrCaseNotFound]. If the order has been paid since the payment was held for
// another reason, it is held again as [ReasonOrderAlreadyPaid], in a new case.
// Releasing one of [ReasonSameMoney] says only that it is other money: the usual rules then apply.
func (c *Client) Release(ctx context.Context, caseID string, r Release) error {
	if err := valid.Struct(r); err != nil {
		return err
	}
	return c.decide(ctx, caseID, r.Decision, func(ctx context.Context, ruling decisions.Ruling) error {
		return c.desk().Release(ctx, ruling, decisions.Supplement{Amount: r.Amount, TransactionID: r.TransactionID})
	})
}

// Retry gives dead work a new round of attempts. Work that has completed cannot
// be dead, so Retry cannot credit twice.
func (c *Client) Retry(ctx context.Context, caseID string, d Decision) error {
	return c.decide(ctx, caseID, d, c.desk().Retry)
}

// Reprocess has a worker read an unreadable webhook again, after the adapter was
// fixed. If it is still unreadable, the case opens again.
func (c *Client) Reprocess(ctx context.Context, caseID string, d Decision) error {
	return c.decide(ctx, caseID, d, c.desk().Reprocess)
}

// Dismiss closes any case without crediting or running anything, until a [Client.Reopen].
// A dismissed unconfirmed payment is still credited if the provider later confirms it.
func (c *Client) Dismiss(ctx context.Context, caseID string, d Decision) error {
	return c.decide(ctx, caseID, d, c.desk().Dismiss)
}

func (c *Client) desk() decisions.Desk { return decisions.Desk{Env: c.env, Pool: c.general} }

// decide checks a decision and limits it to its scope.
func (c *Client) decide(ctx context.Context, caseID string, d Decision, carryOut func(context.Context, decisions.Ruling) error) error {
	if err := valid.Struct(d); err != nil {
		return err
	}
	keys, err := c.keysInScope(ctx, d.Scope, "")
	if err != nil {
		return err
	}
	return carryOut(ctx, decisions.Ruling{Decision: d.signed(), CaseID: caseID, AccountKeys: keys})
}
