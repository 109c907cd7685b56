package console

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/payonce/payonce/sdk"
)

// problem is a refusal that the catalogue explains.
type problem struct {
	status int
	name   string
}

func (p problem) Error() string { return p.name }

var (
	errBadRequest    = problem{http.StatusBadRequest, "bad_request"}
	errBadSearch     = problem{http.StatusBadRequest, "bad_search"}
	errBadDate       = problem{http.StatusBadRequest, "bad_date"}
	errReversedDates = problem{http.StatusBadRequest, "reversed_dates"}
	errTooLarge      = problem{http.StatusRequestEntityTooLarge, "too_large"}
	errSignedOut     = problem{http.StatusUnauthorized, "signed_out"}
	errNoAccess      = problem{http.StatusForbidden, "no_access"}
	errNotAllowed    = problem{http.StatusForbidden, "not_allowed"}
	errCrossSite     = problem{http.StatusForbidden, "cross_site"}
	errNoPage        = problem{http.StatusNotFound, "no_page"}
	errNoAccount     = problem{http.StatusNotFound, "no_account"}
	errNoStatement   = problem{http.StatusNotFound, "no_statement"}
	errNoPayPage     = problem{http.StatusNotFound, "no_pay_page"}
	errCaseClosed    = problem{http.StatusNotFound, "case_closed"}
	errServerFault   = problem{http.StatusInternalServerError, "server"}
)

func problemOf(err error) problem {
	if p, ok := errors.AsType[problem](err); ok {
		return p
	}
	switch {
	case errors.Is(err, ErrNotSignedIn):
		return errSignedOut
	case errors.Is(err, ErrForbidden):
		return errNoAccess
	case errors.Is(err, sdk.ErrCaseNotFound):
		return errCaseClosed
	case errors.Is(err, sdk.ErrStatementNotFound):
		return errNoStatement
	case errors.Is(err, sdk.ErrUnknownAccount):
		return errNoAccount
	case errors.Is(err, sdk.ErrInvalid):
		return errBadRequest
	default:
		return errServerFault
	}
}

type problemPage struct {
	frame
	Advice string

	// Cause is the SDK's complaint about an argument, which never quotes a secret.
	Cause string
}

func (v *visit) logFault(err error) {
	if v.r.Context().Err() == nil {
		v.config.Logger.ErrorContext(v.r.Context(), "the console could not answer", "path", v.r.URL.Path, "error", err)
	}
}

func (v *visit) fail(err error) {
	p := problemOf(err)
	if p == errServerFault {
		v.logFault(err)
	}
	page := &problemPage{frame: frame{Title: v.say("problem." + p.name)}, Advice: v.say("problem." + p.name + ".advice")}
	if errors.Is(err, sdk.ErrInvalid) {
		said := v.refusalOf(err.Error())
		page.Advice, page.Cause = cmp.Or(said.Text, page.Advice), said.Cause
	}
	if v.render(p.status, "problem", page) != nil {
		http.Error(v.w, page.Title, p.status)
	}
}
