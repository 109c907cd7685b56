package console

import (
	"errors"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// The refusals of [Config.Authorize]. They may be wrapped.
var (
	// ErrNotSignedIn means that the visitor is unknown. [Config.SignIn] answers.
	ErrNotSignedIn = errors.New("not signed in")

	// ErrForbidden means that the visitor is known and may not use the console.
	// The answer is 403.
	ErrForbidden = errors.New("forbidden")
)

// Access is what a person may see and do. The zero Access sees nothing.
type Access struct {
	// User names the person in the audit log. Without it no action is allowed.
	User string

	// Merchants are those whose payments the person sees. Nil means none.
	Merchants []string

	// AllMerchants shows every merchant, and the health of the installation.
	AllMerchants bool

	// Actions are what the person may do. Nil means reading only.
	Actions []Action
}

// Action is something that a person can do in the console.
type Action string

// The actions. Each goes on record with [Access.User].
const (
	ActionRelease   Action = "release"   // credit a held or unconfirmed payment
	ActionDismiss   Action = "dismiss"   // close a case with nothing done
	ActionRetry     Action = "retry"     // run dead work again
	ActionReprocess Action = "reprocess" // read an unreadable webhook again
	ActionCheck     Action = "check"     // have the workers ask the provider, or test the connections
	ActionReopen    Action = "reopen"    // undo a dismissal
)

// The actions that move or ask for money, or change the books. They are not in [AllActions]:
// an app grants each by name.
const (
	ActionRefund       Action = "refund"        // have the provider give a payment back
	ActionRecordRefund Action = "record_refund" // say that money went back, or that an unanswered refund did not
	ActionAssign       Action = "assign"        // give a payment to an order, which credits it
	ActionReconcile    Action = "reconcile"     // compare a period with a statement or the ledger, keep what that finds, and remove a statement
	ActionLink         Action = "link"          // create, see and cancel payment links
)

// AllActions returns the actions of a support desk. A later release may add to
// them, but none that moves money in a new way.
func AllActions() []Action {
	return []Action{ActionRelease, ActionDismiss, ActionRetry, ActionReprocess, ActionCheck, ActionReopen}
}

func (a Access) seesAnything() bool { return a.AllMerchants || len(a.Merchants) > 0 }

func (a Access) can(action Action) bool {
	return strings.TrimSpace(a.User) != "" && slices.Contains(a.Actions, action)
}

func (a Access) scope() sdk.Scope {
	if a.AllMerchants {
		return sdk.Scope{}
	}
	return sdk.OnlyMerchants(a.Merchants...)
}

// scopeOf narrows the scope to one merchant, if one is named. It never widens it.
func (a Access) scopeOf(merchant string) sdk.Scope {
	switch {
	case merchant == "":
		return a.scope()
	case a.AllMerchants || slices.Contains(a.Merchants, merchant):
		return sdk.OnlyMerchants(merchant)
	default:
		return sdk.OnlyMerchants()
	}
}
