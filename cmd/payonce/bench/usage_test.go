package bench

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStatSeconds(t *testing.T) {
	assert.InDelta(t, 2.75, statSeconds("41 (pay once) 2) S 1 41 41 0 -1 4194304 900 0 3 0 250 25 7 7 20 0 8"), 1e-9)
	assert.True(t, math.IsNaN(statSeconds("")))
}
