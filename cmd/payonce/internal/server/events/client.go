package events

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"syscall"

	"github.com/payonce/payonce/internal/weburl"
)

var client = &http.Client{
	Transport: newTransport(), Timeout: timeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// transport keeps plain HTTP on the private network: it takes no proxy from the
// environment, and checks the address that a name such as "shop" resolves to.
type transport struct{ secure, plain *http.Transport }

func newTransport() transport {
	secure := http.DefaultTransport.(*http.Transport).Clone()
	secure.MaxIdleConnsPerHost = concurrency
	plain := secure.Clone()
	plain.Proxy, plain.DialContext = nil, (&net.Dialer{Timeout: timeout, Control: refusePublic}).DialContext
	return transport{secure: secure, plain: plain}
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme == "https" {
		return t.secure.RoundTrip(r)
	}
	return t.plain.RoundTrip(r)
}

func refusePublic(_, address string, _ syscall.RawConn) error {
	if peer, err := netip.ParseAddrPort(address); err != nil || !weburl.PrivateAddr(peer.Addr()) {
		return fmt.Errorf("%s is not a private address, so its URL must be https://", address)
	}
	return nil
}
