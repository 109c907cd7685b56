package demopay_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/examples/custom-adapter/demopaytest"
)

func TestConformance(t *testing.T) {
	if err := adaptertest.Check(t.Context(), demopaytest.Simulator(), adaptertest.Options{}); err != nil {
		t.Fatal(err)
	}
}

// TestRecordedPayments replays the files that "payonce first-payment" saved in testdata.
func TestRecordedPayments(t *testing.T) {
	files, err := filepath.Glob("testdata/*.json")
	require.NoError(t, err)
	if len(files) == 0 {
		t.Skip("no real payment has been recorded yet")
	}
	for _, file := range files {
		require.NoError(t, adaptertest.Replay(t.Context(), demopaytest.Protocols(), file))
	}
}
