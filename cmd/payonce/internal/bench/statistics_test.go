package bench

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestMedian(t *testing.T) {
	values := []float64{9, 1, 4}
	assert.Equal(t, 4.0, median(values))
	assert.Equal(t, []float64{9, 1, 4}, values)
	assert.Equal(t, 3.0, median([]float64{9, 1, 4, 2}))
	assert.Equal(t, 7.0, median([]float64{7}))
	assert.True(t, math.IsNaN(median(nil)))
}

func TestPercentile(t *testing.T) {
	var values []float64
	for v := 200.0; v > 0; v-- {
		values = append(values, v)
	}
	assert.Equal(t, 198.0, percentile(values, 99))
	assert.Equal(t, 190.0, percentile(values, 95))
	assert.Equal(t, 200.0, percentile(values, 100))
	assert.Equal(t, 3.0, percentile([]float64{3, 1, 2}, 95))
	assert.True(t, math.IsNaN(percentile(nil, 99)))
}

func TestBusiestSecond(t *testing.T) {
	at := func(millis ...int64) (moments []time.Time) {
		for _, ms := range millis {
			moments = append(moments, time.UnixMilli(ms))
		}
		return moments
	}
	assert.Equal(t, 4, busiestSecond(at(1100, 0, 900, 800, 1700, 5000)), "across a whole second's boundary")
	assert.Equal(t, 1, busiestSecond(at(0, 1000, 2000)))
	assert.Zero(t, busiestSecond(nil))
}
