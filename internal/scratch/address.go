package scratch

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// FreeAddress returns a loopback address for a program that will listen later. Its port is
// below those that the system hands out, or another test's server could get it meanwhile.
func FreeAddress() (address string, err error) {
	for range 100 {
		var listener net.Listener
		address = fmt.Sprintf("127.0.0.1:%d", 12_000+rand.IntN(20_000))
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
