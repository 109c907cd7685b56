package orangemoney_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
)

func TestSonatelConformance(t *testing.T) {
	for _, protocol := range []simulator.Protocol{orangemoneytest.SonatelSigned(), orangemoneytest.SonatelStaticKey()} {
		t.Run(protocol.Name, func(t *testing.T) {
			t.Parallel()
			require.NoError(t, adaptertest.Check(t.Context(), protocol, adaptertest.Options{}))
		})
	}
}
