// Package weburl says which addresses a buyer or a webhook may be sent to.
package weburl

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Secure reports whether address is a whole https URL, or an http one on loopback.
func Secure(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme == "https" && u.Hostname() != "" || Loopback(address)
}

// Loopback reports whether address is an http or https URL on this machine.
func Loopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // a name leaves the zero address
	return ip.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

// oneLabel begins with a letter, since a resolver may read a number as an address.
var oneLabel = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// Private reports whether address is an http or https URL at a [PrivateAddr], or
// at a name with no dot, as a container has.
func Private(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // a name leaves the zero address
	return PrivateAddr(ip) || oneLabel.MatchString(u.Hostname())
}

// sharedSpace is that of RFC 6598, which clusters and VPNs use.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

// PrivateAddr reports whether ip is on this machine or on a private network.
func PrivateAddr(ip netip.Addr) bool {
	return ip.IsLoopback() || ip.IsPrivate() || sharedSpace.Contains(ip.Unmap())
}

// App reports whether address opens a mobile app by its own scheme, as
// "myshop://paid" does. Schemes that a browser acts on itself are no app's, and
// neither is a mistyped https.
func App(address string) bool {
	u, err := url.Parse(address)
	browsers := []string{"", "http", "https", "ftp", "file", "data", "blob", "about", "javascript", "vbscript"}
	return err == nil && u.Opaque == "" && !slices.Contains(browsers, u.Scheme) && !nearlyHTTP.MatchString(u.Scheme)
}

var nearlyHTTP = regexp.MustCompile(`^(h[htps]*(tp|pt|tsp)[htps]*|thtps?|.?https?|.ttps|ttps?|h.t?tps?|ht.t?ps?|htt.p?s?|http.s|https?.)$`)
