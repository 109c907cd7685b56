package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

const problemType = "application/problem+json"

// Problem is an error, by RFC 9457.
type Problem struct {
	Status int            `json:"status"`
	Title  string         `json:"title"`
	Code   string         `json:"code" doc:"Stable: act on this, not on the words. Later releases may add codes" example:"already_paid"`
	Detail string         `json:"detail"`
	Errors []FieldProblem `json:"errors,omitempty" nullable:"false"`
}

// FieldProblem is what is wrong with one field. It leaves out the value, which may be a token.
type FieldProblem struct {
	Field   string `json:"field" example:"amount.minor"`
	Message string `json:"message"`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus implements [huma.StatusError].
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements [huma.ContentTypeFilter].
func (*Problem) ContentType(string) string { return problemType }

func (p *Problem) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // a caller that left needs no answer
}

var statusCodes = map[int]string{
	http.StatusUnauthorized:          "unauthorized",
	http.StatusNotFound:              "no_such_route",
	http.StatusMethodNotAllowed:      "method_not_allowed",
	http.StatusRequestEntityTooLarge: "too_large",
	http.StatusInternalServerError:   "unavailable",
	http.StatusServiceUnavailable:    "unavailable",
}

func newProblem(status int, code, detail string) *Problem {
	return &Problem{Status: status, Title: http.StatusText(status), Code: cmp.Or(code, statusCodes[status], "invalid"), Detail: detail}
}

func fieldProblem(status int, field, message string) *Problem {
	problem := newProblem(status, "", field+": "+message)
	problem.Errors = []FieldProblem{{Field: field, Message: message}}
	return problem
}

// huma has no other place for these two choices.
func init() {
	huma.ValidateStrictCasing = true
	huma.NewError = func(status int, detail string, causes ...error) huma.StatusError {
		var fields []FieldProblem
		for _, cause := range causes {
			if d, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				fields = append(fields, newFieldProblem(d))
			}
		}
		if status == http.StatusRequestEntityTooLarge {
			detail = fmt.Sprintf("the body has more than %d bytes", largestBody)
		}
		problem := newProblem(status, "", detail)
		if problem.Errors = fields; len(fields) > 0 {
			problem.Detail = fields[0].Field + ": " + fields[0].Message
		}
		return problem
	}
}

var missingField = regexp.MustCompile(`^expected required property (\w+) to be present$`)

// newFieldProblem rewords those of huma's messages that name no field or no cure.
func newFieldProblem(d *huma.ErrorDetail) FieldProblem {
	location, message := d.Location, d.Message
	if field, cause, decoding := strings.Cut(message, fieldEnd); decoding {
		location, message = field, cause
	}
	switch missing := missingField.FindStringSubmatch(message); {
	case missing != nil:
		location, message = location+"."+missing[1], "is required"
	case strings.HasPrefix(message, "unknown content type"):
		location, message = "Content-Type", "must be application/json"
	case strings.HasPrefix(message, "invalid date/time"):
		message = "must be a time such as 2026-03-01T00:00:00Z"
	}
	_, field, _ := strings.Cut(location, ".")
	return FieldProblem{Field: cmp.Or(field, location), Message: message}
}

// Unavailable answers for a server that is not ready.
func Unavailable(w http.ResponseWriter, detail string) {
	w.Header().Set("Retry-After", "5")
	newProblem(http.StatusServiceUnavailable, "", detail).write(w)
}

// withProblems words the router's own refusals as problems.
func withProblems(routes *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := routes.Handler(r); pattern != "" {
			routes.ServeHTTP(w, r)
			return
		}
		status := http.StatusNotFound
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			if _, pattern := routes.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
				status = http.StatusMethodNotAllowed
				w.Header().Add("Allow", method)
			}
		}
		newProblem(status, "", "/openapi.json lists the routes; percent-encode a / in a reference").write(w)
	})
}

// refusals are the SDK's errors whose text is the caller's business, the most
// specific first.
var refusals = []struct {
	err    error
	status int
	code   string
}{
	{sdk.ErrUnknownAccount, http.StatusNotFound, "unknown_account"},
	{sdk.ErrUnknownOrder, http.StatusNotFound, "unknown_order"},
	{sdk.ErrPaymentNotFound, http.StatusNotFound, "unknown_payment"},
	{sdk.ErrAlreadyPaid, http.StatusConflict, "already_paid"},
	{sdk.ErrWithdrawn, http.StatusConflict, "withdrawn"},
	{sdk.ErrNotRefundable, http.StatusConflict, "not_refundable"},
	{sdk.ErrRefused, http.StatusUnprocessableEntity, "provider_refused"},
	{sdk.ErrCredentials, http.StatusBadGateway, "provider_credentials"},
	{sdk.ErrUnavailable, http.StatusBadGateway, "provider_unavailable"},
	{sdk.ErrDeclarationConflict, http.StatusConflict, "declaration_conflict"},
	{sdk.ErrInvalid, http.StatusUnprocessableEntity, "invalid"},
	{sdk.ErrUnsupported, http.StatusUnprocessableEntity, "unsupported"},
}

// routeNames words the SDK's advice for a shop that has only the API.
var routeNames = strings.NewReplacer("with Expect", "with POST /v1/declarations")

func (a *api) problemOf(ctx context.Context, operation string, caller merchant, err error) *Problem {
	if field, ok := errors.AsType[*paytype.FieldError](err); ok {
		name := jsonName(field.Field)
		if name == "webhook_url" { // no field of a request
			return newProblem(http.StatusUnprocessableEntity, "unsupported", "the webhook's URL, which is public_url in payonce's file and the account's name, "+field.Limit)
		}
		if field.Field == "Config.Links.URL" {
			return newProblem(http.StatusUnprocessableEntity, "unsupported", "payment links need public_url in payonce's file")
		}
		limit := otherField.ReplaceAllStringFunc(field.Limit, jsonName)
		problem := newProblem(http.StatusUnprocessableEntity, "", name+" "+limit)
		problem.Errors = []FieldProblem{{Field: name, Message: limit}}
		return problem
	}
	if _, limited := errors.AsType[*sdk.RateLimitError](err); limited {
		return newProblem(http.StatusTooManyRequests, "provider_busy", err.Error())
	}
	for _, refusal := range refusals {
		if errors.Is(err, refusal.err) {
			return newProblem(refusal.status, refusal.code, routeNames.Replace(err.Error()))
		}
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		a.Logger.Error("an API call failed", "operation", operation, "merchant", caller, "error", err)
	}
	return newProblem(http.StatusServiceUnavailable, "", "payonce could not finish this, and its log says why; it is safe to send again")
}

var (
	argumentName = regexp.MustCompile(`^(the|Checkout|Declaration|OrderRef|\w+Query|Refund(Request|Record))[ .](Decision\.)?`)
	wordBreak    = regexp.MustCompile(`([a-z])([A-Z])`)

	// otherField is one that a limit names.
	otherField = regexp.MustCompile(` (Amount|Total)\b`)
)

// jsonName turns "Checkout.ReturnURL" into "return_url".
func jsonName(field string) string {
	return strings.ToLower(wordBreak.ReplaceAllString(argumentName.ReplaceAllString(field, ""), "${1}_$2"))
}
