package bench

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMedian(t *testing.T) {
	values := []float64{9, 1, 4}
	assert.Equal(t, 4.0, Median(values))
	assert.Equal(t, []float64{9, 1, 4}, values)
	assert.Equal(t, 3.0, Median([]float64{9, 1, 4, 2}))
	assert.Equal(t, 7.0, Median([]float64{7}))
	assert.True(t, math.IsNaN(Median(nil)))
}

func TestPercentile(t *testing.T) {
	var values []float64
	for v := 200.0; v > 0; v-- {
		values = append(values, v)
	}
	assert.Equal(t, 198.0, Percentile(values, 99))
	assert.Equal(t, 190.0, Percentile(values, 95))
	assert.Equal(t, 200.0, Percentile(values, 100))
	assert.Equal(t, 3.0, Percentile([]float64{3, 1, 2}, 95))
	assert.True(t, math.IsNaN(Percentile(nil, 99)))
}
