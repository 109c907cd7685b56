package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// mount is the console's path in the browser, without a final slash.
type mount string

func newMount(prefix string) (mount, error) {
	trimmed := strings.TrimSuffix(prefix, "/")
	if trimmed != "" && (trimmed == "/" || path.Clean("/"+trimmed) != trimmed || strings.ContainsAny(trimmed, `?#%\{}*`)) {
		return "", fmt.Errorf("%w: Config.Prefix %q must be a plain, unescaped path, such as /admin/payments", sdk.ErrInvalid, prefix)
	}
	return mount(trimmed), nil
}

type receivedKey struct{}

// inside returns r with its path relative to the console.
func (m mount) inside(r *http.Request) *http.Request {
	inner := r.Clone(context.WithValue(r.Context(), receivedKey{}, r))
	inner.URL.Path, inner.URL.RawPath = path.Clean("/"+m.subPath(r)), ""
	return inner
}

// asReceived undoes inside, for the app's own functions.
func asReceived(r *http.Request) *http.Request {
	return r.Context().Value(receivedKey{}).(*http.Request)
}

// subPath prefers the request line, which no router rewrites: from URL.Path alone,
// "/payments" could be the prefix or the page of that name.
func (m mount) subPath(r *http.Request) string {
	paths := []string{r.URL.Path}
	if sent, err := url.ParseRequestURI(r.RequestURI); err == nil {
		paths = []string{sent.Path, r.URL.Path}
	}
	for _, p := range paths {
		if rest, ok := strings.CutPrefix(p+"/", string(m)+"/"); ok {
			return rest
		}
	}
	return r.URL.Path
}

// link returns a page's address. query is names and values in turn; an empty
// value is left out.
func (m mount) link(page string, query ...string) string {
	values := url.Values{}
	for pair := range slices.Chunk(query, 2) {
		if pair[1] != "" {
			values.Set(pair[0], pair[1])
		}
	}
	return (&url.URL{Path: string(m) + page, RawQuery: values.Encode()}).String()
}

// with returns the current page's address with one parameter changed or, if value
// is empty, removed. That a form came late is said once.
func (v *visit) with(name, value string) string {
	query := v.r.URL.Query()
	query.Del("lang")
	query.Del("late")
	query.Del("known")
	query.Del(name)
	if value != "" {
		query.Set(name, value)
	}
	return (&url.URL{Path: string(v.mount) + v.r.URL.Path, RawQuery: query.Encode()}).String()
}

func (v *visit) param(name string) string { return v.r.URL.Query().Get(name) }
