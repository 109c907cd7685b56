package scratch

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// The environment variables that name existing servers to borrow space on.
const (
	DatabaseURLVariable = "PAYONCE_TEST_DATABASE_URL"
	RedisURLVariable    = "PAYONCE_TEST_REDIS_URL"
)

// A Lease is the sole use of a Postgres database or a Redis logical database.
type Lease struct {
	// URL connects to the database.
	URL string

	release func() error
}

// leases keeps open leases reachable: collecting one would close the
// connection that holds its claim.
var leases sync.Map

func newLease(url string, release func(context.Context) error) *Lease {
	lease := &Lease{URL: url}
	lease.release = sync.OnceValue(func() error {
		defer leases.Delete(lease)
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		return release(ctx)
	})
	leases.Store(lease, nil)
	return lease
}

// Close discards the data. Further calls return the first one's result.
func (l *Lease) Close() error { return l.release() }

// parseServerURL keeps the URL, and so its password, out of the error.
func parseServerURL(raw string, schemes ...string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Opaque != "" || !slices.Contains(schemes, u.Scheme) {
		return nil, fmt.Errorf("not a valid %s:// URL", schemes[0])
	}
	return u, nil
}

// withDatabase points a server's URL at another database. In the query, the
// parameters named by overrides would win over the path.
func withDatabase(server url.URL, name string, overrides ...string) string {
	server.Path, server.RawPath = "/"+name, ""
	// The rest stays as written: drivers differ on what a re-encoded "+" means.
	server.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(server.RawQuery, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		return slices.Contains(overrides, key)
	}), "&")
	return server.String()
}
