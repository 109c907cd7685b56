package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/payonce/payonce/sdk"
)

const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitNotFound    = 3
	exitAmbiguous   = 4
	exitDatabase    = 5
	exitUnhealthy   = 6
	exitNoAnswer    = 7
	exitInterrupted = 130
)

const exitCodeHelp = `Exit codes:
    0  done
    1  failed, perhaps part way
    2  wrong command line or setting; nothing was done
    3  no such payment, open case, account or merchant
    4  the id is ambiguous; nothing was done
    5  the database cannot be opened, or its schema is not this release's
    6  doctor, simulate, first-payment or reconcile found a problem
    7  check, refund or reconcile got no answer yet; the request stays queued
  130  interrupted`

type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func fail(code int, format string, args ...any) error {
	return exitError{code, fmt.Errorf(format, args...)}
}

func exitCode(err error) int {
	exit, explicit := errors.AsType[exitError](err)
	switch {
	case explicit:
		return exit.code
	case errors.Is(err, sdk.ErrInvalid):
		return exitUsage
	case errors.Is(err, sdk.ErrCaseNotFound), errors.Is(err, sdk.ErrPaymentNotFound), errors.Is(err, sdk.ErrUnknownAccount):
		return exitNotFound
	case errors.Is(err, sdk.ErrWorkerOutdated):
		return exitDatabase
	default:
		return exitFailed
	}
}

// operatorTerms turns the SDK's field names into what the operator typed.
var operatorTerms = strings.NewReplacer(
	"Config.DatabaseURL", "DATABASE_URL",
	"Config.Schema", "the schema",
	"Release.Amount.Minor", "--amount",
	"Release.Amount", "--amount",
	"Release.TransactionID", "--transaction-id",
	"Release.Decision.By", "--by",
	"Release.Decision.Why", "--why",
	"Assignment.TransactionID", "--transaction-id",
	"Assignment.Reference", "--to",
	"Assignment.Decision.By", "--by",
	"Assignment.Decision.Why", "--why",
	"Reconciliation.From", "--from",
	"Reconciliation.Account", "the account",
	"give the currency", "add --currency",
	"RefundRecord.Amount.Minor", "--amount",
	"RefundRecord.Amount", "--amount",
	"RefundRecord.Key", "--key",
	"RefundRequest.Key", "--key",
	"RefundRecord.", "",
	"RefundRequest.", "",
	"Decision.By", "--by",
	"Decision.Why", "--why",
	"TimelineQuery.Search", "the id",
	"FindQuery.Text", "the text",
	"FindQuery.Limit", "--limit",
	"CaseQuery.Search", "the id",
)

var keyTerms = strings.NewReplacer("give it a key", "give it a --key", "give a new key", "give a new --key")

var lineBreak = regexp.MustCompile(`\s*\n\s*`)

// errorText returns one line; drivers and cobra write several. Only a refused
// argument names the SDK's fields: other errors may quote an id or the app.
func errorText(err error) string {
	text := lineBreak.ReplaceAllString(strings.TrimSpace(err.Error()), " ")
	if errors.Is(err, sdk.ErrInvalid) {
		return operatorTerms.Replace(text)
	}
	if errors.Is(err, sdk.ErrNotRefundable) {
		return keyTerms.Replace(text)
	}
	return text
}
