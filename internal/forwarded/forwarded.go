// Package forwarded finds a request's public URL and client address.
package forwarded

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Resolve believes X-Forwarded-For, -Proto and -Host only from trusted proxies.
func Resolve(r *http.Request, trusted []netip.Prefix) (*url.URL, netip.Addr) {
	// RequestURI keeps the prefix that a router may have stripped from URL.
	public, err := url.ParseRequestURI(r.RequestURI)
	if err != nil {
		public = new(*r.URL)
	}
	public.Scheme, public.Host, public.User = "http", r.Host, nil
	if r.TLS != nil {
		public.Scheme = "https"
	}

	isTrusted := func(addr netip.Addr) bool {
		return slices.ContainsFunc(trusted, func(p netip.Prefix) bool { return p.Contains(addr) })
	}
	client := parseAddr(r.RemoteAddr)
	if !isTrusted(client) {
		return public, client
	}

	if schemes := values(r, "X-Forwarded-Proto"); len(schemes) > 0 && (schemes[0] == "https" || schemes[0] == "http") {
		public.Scheme = schemes[0]
	}
	if hosts := values(r, "X-Forwarded-Host"); len(hosts) > 0 {
		public.Host = hosts[len(hosts)-1]
	}
	// Each proxy appends its peer, so entries left of the first untrusted one
	// are the client's own words.
	for _, hop := range slices.Backward(values(r, "X-Forwarded-For")) {
		if client = parseAddr(hop); !isTrusted(client) {
			break
		}
	}
	return public, client
}

func values(r *http.Request, header string) []string {
	return strings.FieldsFunc(strings.Join(r.Header.Values(header), ","), func(c rune) bool { return c == ',' || c == ' ' })
}

// parseAddr returns the zero Addr, which no prefix contains, for anything else.
func parseAddr(s string) netip.Addr {
	if addrPort, err := netip.ParseAddrPort(s); err == nil {
		return addrPort.Addr().Unmap().WithZone("")
	}
	addr, _ := netip.ParseAddr(s)
	return addr.Unmap().WithZone("")
}
