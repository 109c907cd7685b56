package sdk

import (
	"context"
	"net/http"
	"strings"
)

// Handler returns the webhook receiver for every account, at
// {prefix}/{account} and {prefix}/{account}/{sub-path}. prefix is the path that
// the handler is mounted on, or "" if the router strips it.
//
// It answers 200 only after the notification is committed in Postgres. It needs
// no Redis, calls no provider and runs no payment handler. Mount it outside any
// middleware that reads the body or asks for a session or a CSRF token.
func (c *Client) Handler(prefix string) http.Handler {
	prefix = strings.TrimSuffix("/"+strings.Trim(prefix, "/"), "/") + "/"
	if public := c.config.PublicURL; public != "" && !strings.HasSuffix(strings.TrimRight(public, "/")+"/", prefix) {
		c.config.Logger.Warn("Config.PublicURL does not end with the handler's prefix, so webhooks may miss it", "prefix", prefix)
	}
	c.mount()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var name, subPath string
		if route, ok := strings.CutPrefix("/"+strings.TrimPrefix(r.URL.Path, "/"), prefix); ok {
			name, subPath, _ = strings.Cut(route, "/")
		}
		c.receiver.Receive(w, r, name, subPath)
	})
}

// AccountHandler returns the receiver for one account at whatever path it is
// mounted on, such as a URL that the aggregator already has.
func (c *Client) AccountHandler(name string) http.Handler {
	c.mount()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { c.receiver.Receive(w, r, name, "") })
}

// mount opens the receiver's connections, before other work or another process can fill Postgres.
func (c *Client) mount() {
	c.mounted.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), readyTimeout)
		defer cancel()
		if err := c.commits.Fill(ctx); err != nil {
			c.config.Logger.Warn("cannot open the receiver's connections yet", "error", err)
		}
	})
}
