package events

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlainHTTPStaysOnThePrivateNetwork(t *testing.T) {
	for _, address := range []string{"127.0.0.1:8000", "172.18.0.3:8000", "[fd12::1]:80"} {
		assert.NoError(t, refusePublic("tcp", address, nil))
	}
	for _, address := range []string{"203.0.113.7:80", "[2001:db8::1]:80"} {
		assert.ErrorContains(t, refusePublic("tcp", address, nil), "must be https://")
	}
}
