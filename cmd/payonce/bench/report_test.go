package bench

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReportJudgesOnlyWhatWasMeasured(t *testing.T) {
	r := report{sections: []Section{{Sides: []string{"ours", "theirs"}, Figures: []Figure{
		Ratio("fast", "per second", 9000, 3000).AtLeast(3),
		Ratio("slow", "per second", 2000, 4000).AtLeast(3),
		Single("late", "ms", 501).AtMost(500),
		Single("memory", "MiB", math.NaN()).AtMost(100),
	}}}}

	var table, object strings.Builder
	require.NoError(t, r.writeTable(&table))
	assert.Regexp(t, `fast +per second +9000 +3000 +3 +at least 3 +met\n`, table.String())
	assert.Regexp(t, `slow +per second +2000 +4000 +0.50 +at least 3 +MISSED\n`, table.String())
	assert.Regexp(t, `late +ms +501 +at most 500 +MISSED\n`, table.String())
	assert.Regexp(t, `memory +MiB +not measured +at most 100 *\n`, table.String())

	require.NoError(t, r.writeJSON(&object))
	assert.Contains(t, object.String(), `"memory": null`)
	assert.Equal(t, 1, strings.Count(object.String(), `"met": true`))
}
