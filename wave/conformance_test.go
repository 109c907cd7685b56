package wave_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/wave/wavetest"
)

func TestConformance(t *testing.T) {
	for _, protocol := range []simulator.Protocol{wavetest.Signed(), wavetest.Bearer()} {
		t.Run(protocol.Name, func(t *testing.T) {
			t.Parallel()
			require.NoError(t, adaptertest.Check(t.Context(), protocol, adaptertest.Options{}))
		})
	}
}
