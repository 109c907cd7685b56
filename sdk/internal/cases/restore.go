package cases

import (
	"time"
)

const restorePrefix = "restore:"

// RestoreKey is the key of the case of a restore that was noticed at a time.
func RestoreKey(at time.Time) string { return restorePrefix + at.UTC().Format(time.RFC3339Nano) }

// RestoredAt is zero unless the case is that of a restore.
func (c Case) RestoredAt() time.Time {
	at, _ := time.Parse(restorePrefix+time.RFC3339Nano, c.Finding)
	return at
}
