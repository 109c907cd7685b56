package sdk

import (
	"cmp"
	"errors"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/settle"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// The errors of a [Client]. They come wrapped with their cause.
var (
	// ErrInvalid means that a config or an argument is wrong. The text names the field.
	ErrInvalid = paytype.ErrInvalid

	// ErrUnknownAccount means that no account has the name or key.
	ErrUnknownAccount = paytype.ErrUnknownAccount

	// ErrUnknownOrder means that nothing is on record under the reference, or that
	// it belongs to a merchant outside the decision's scope.
	ErrUnknownOrder = paytype.ErrUnknownOrder

	// ErrAlreadyPaid means that the order is paid, or that money which came for it
	// waits for a person.
	ErrAlreadyPaid = paytype.ErrAlreadyPaid

	// ErrWithdrawn means that the order was cancelled, or started for another
	// amount, while [Client.Start] was calling the provider; or that a payment link,
	// or an order that is partly paid, was cancelled or is past its date.
	ErrWithdrawn = paytype.ErrWithdrawn

	// ErrRefused means that the provider understood and said no. The text gives its reason.
	ErrRefused = paytype.ErrRefused

	// ErrWorkerOutdated means that [Open] cannot migrate the database, because a
	// worker of an earlier release is alive. Stop it first.
	ErrWorkerOutdated = paytype.ErrWorkerOutdated

	// ErrDeclarationConflict means that the attempt was declared before with
	// another amount, reference or token, or that the order has a link at another price.
	ErrDeclarationConflict = paytype.ErrDeclarationConflict

	// ErrTooManyAttempts means that a link's visitors have made ten unpaid attempts
	// on one account within 30 minutes.
	ErrTooManyAttempts = paytype.ErrTooManyAttempts

	// ErrCaseNotFound means that the case is closed, perhaps just now by someone
	// else, or belongs to a merchant outside the decision's scope.
	ErrCaseNotFound = paytype.ErrCaseNotFound

	// ErrSchemaOutdated means that [Config.ManualMigrations] is set and a
	// migration has not been applied.
	ErrSchemaOutdated = errors.New("the database schema is out of date")

	// ErrSchemaTooNew means that a later release has migrated the database.
	ErrSchemaTooNew = errors.New("the database schema is newer than this release")
)

// Permanent marks a handler's or a task's error as one that no retry will cure:
// the work is dead at once, and waits for a person. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return jobs.Permanent(err)
}

// Hold is what [WorkerConfig.OnSuccess] returns to have a person decide. The handler's
// writes roll back, and the payment is held as [ReasonHandlerHeld], with the reason in
// its case. If it is released, the handler runs again with [Payment.Released] set.
// From any other handler, Hold is a [Permanent] error.
func Hold(reason string) error {
	return jobs.Permanent(settle.HoldError{Reason: cmp.Or(text.Clean(reason, text.MaxDetailLength), "no reason was given")})
}
