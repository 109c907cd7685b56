package flood

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEachWebhookHasItsOwnCap(t *testing.T) {
	var c Copies
	first := CopyOf("T1")
	// The second takes the first one's slot.
	for _, webhook := range []Copy{first, first + Copy(len(c.slots)), CopyOf("T2")} {
		requireCap(t, func(now time.Time) bool {
			allowed := c.Allow(webhook, now)
			if allowed {
				c.Logged(webhook, now)
			}
			return allowed
		})
	}
}

func TestOnlyCommittedCopiesCount(t *testing.T) {
	var c Copies
	c.Logged(CopyOf("T1"), noon)
	for range 2 * Burst {
		require.True(t, c.Allow(CopyOf("T1"), noon))
	}
}
