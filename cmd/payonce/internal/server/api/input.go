package api

import (
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// refuseUnclear refuses a request of which huma would drop or change a part.
func refuseUnclear(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	problem := checkHeaders(r.Header)
	if problem == nil {
		problem = checkQuery(r.URL.RawQuery)
	}
	if problem == nil && ctx.Operation().RequestBody == nil {
		problem = checkNoBody(r.Body)
	}
	if problem != nil {
		problem.write(w)
		return
	}
	next(ctx)
}

func checkHeaders(header http.Header) *Problem {
	for _, name := range []string{"Authorization", "Content-Type", "Idempotency-Key"} {
		if problem := checkValues(name, header.Values(name)); problem != nil {
			return problem
		}
	}
	if header.Get("Content-Type") == "" {
		return nil
	}
	_, parameters, err := mime.ParseMediaType(header.Get("Content-Type"))
	if err != nil || !slices.Contains([]string{"", "utf-8", "utf8", "us-ascii"}, strings.ToLower(parameters["charset"])) {
		return fieldProblem(http.StatusUnsupportedMediaType, "Content-Type", "must be application/json, with no charset but UTF-8")
	}
	return nil
}

func checkQuery(raw string) *Problem {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return fieldProblem(http.StatusBadRequest, "query", err.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if problem := checkValues(name, query[name]); problem != nil {
			return problem
		}
		// An empty filter would select everything. An empty cursor is the first page.
		if query.Get(name) == "" && name != "cursor" {
			return fieldProblem(http.StatusUnprocessableEntity, name, "is empty; give it a value, or leave it out")
		}
	}
	return nil
}

func checkValues(name string, values []string) *Problem {
	switch {
	case len(values) > 1:
		return fieldProblem(http.StatusUnprocessableEntity, name, "is given twice")
	case len(values) == 1 && !utf8.ValidString(values[0]):
		return fieldProblem(http.StatusUnprocessableEntity, name, "is not valid UTF-8")
	default:
		return nil
	}
}

// checkNoBody lets through what clients write for "no fields".
func checkNoBody(body io.Reader) *Problem {
	content, err := io.ReadAll(io.LimitReader(body, largestBody))
	if err != nil || !slices.Contains([]string{"", "{}", "[]", "null"}, strings.TrimSpace(string(content))) {
		return fieldProblem(http.StatusUnprocessableEntity, "body", "must be empty: this route reads none")
	}
	return nil
}
