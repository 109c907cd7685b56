package sdk_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestPaymentsThatLostTheirJobsAreRepairedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, failingForSome)
	r.settle(paid("dead-handler", ""), paid("done", ""))
	r.deliver(paid("old", ""))
	r.exec(`SELECT setval('payonce.payments_id_seq', 5000000)`)
	r.deliver(paid("new", ""))
	r.exec(`DELETE FROM payonce.jobs`)

	r.run(r.newWorker(r.open(), r.worker))
	r.run(r.newWorker(r.open(), r.worker))
	r.await(3, `credits`)
	require.ElementsMatch(t, []string{"done", "old", "new"}, r.credited())
	r.onlyCase(sdk.CaseDead, sdk.ReasonHandlerFailed)
	require.Contains(t, r.story("old"), "attempt interrupted")
}
