package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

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
