package adaptertest_test

import (
	"context"
	"fmt"

	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/wave/wavetest"
)

// Pass your own simulator.Protocol, whose NewProvider returns your adapter.
func ExampleCheck() {
	if err := adaptertest.Check(context.Background(), wavetest.Signed(), adaptertest.Options{}); err != nil {
		fmt.Println(err) // a line for each broken rule
	}
}
