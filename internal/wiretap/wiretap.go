// Package wiretap lets the caller of an adapter see or divert the calls that it makes.
package wiretap

import "context"

// Call is one HTTP exchange, less its headers.
type Call struct {
	Host    string `json:"-"`
	Method  string `json:"method"`
	Path    string `json:"path"`
	Query   string `json:"query,omitempty"`
	Request string `json:"request,omitempty"`

	// StatusCode is zero if no answer came.
	StatusCode  int    `json:"status_code"`
	ContentType string `json:"content_type,omitempty"`
	Answer      string `json:"answer,omitempty"`
}

type key struct{}

// With returns a context whose calls are shown to listen, perhaps concurrently.
func With(ctx context.Context, listen func(Call)) context.Context {
	return context.WithValue(ctx, key{}, listen)
}

// Listener returns the context's listener, or nil.
func Listener(ctx context.Context) func(Call) {
	listen, _ := ctx.Value(key{}).(func(Call))
	return listen
}

type diversionKey struct{}

// Divert returns a context whose calls all go to one scheme and host.
func Divert(ctx context.Context, origin string) context.Context {
	return context.WithValue(ctx, diversionKey{}, origin)
}

// Diversion returns where the context's calls must go, or "".
func Diversion(ctx context.Context) string {
	origin, _ := ctx.Value(diversionKey{}).(string)
	return origin
}
