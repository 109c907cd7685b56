package sdk_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestAnAccountsPaymentPassesAnothersBacklog(t *testing.T) {
	t.Parallel()
	for _, backlog := range []int{150, 650} {
		t.Run(fmt.Sprint(backlog), func(t *testing.T) {
			t.Parallel()
			proceed := make(chan struct{})
			r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
				if p.Account == "a" {
					<-proceed
				}
				return tell(ctx, tx, "credit", p.TransactionID)
			}), func(r *rig) { r.worker.Concurrency, r.worker.HandlerTimeout = 2, patience })
			answers := atOnce(backlog, func(i int) int { return send(r.Client, "a", paid(fmt.Sprint(i), "")) })
			require.Equal(t, slices.Repeat([]int{200}, backlog), answers)
			r.Clock.Add(time.Second)
			require.Equal(t, 200, send(r.Client, "b", paid("neighbour", "")))
			r.Clock.Add(time.Second)

			r.run(r.newWorker(r.Client, r.worker))
			r.await(1, `payonce.workers w JOIN payonce.jobs j ON j.id = ANY (w.held_jobs) WHERE account = 'b'`)
			proceed <- struct{}{}
			r.await(1, `told WHERE about = 'neighbour'`)
			require.Equal(t, 2, r.count(`told`))

			close(proceed)
			r.await(0, `payonce.jobs`)
			require.Equal(t, backlog+1, r.count(`told`))
		})
	}
}

func TestAJobThatIsCommittedLongAfterItWasDueStillRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.run(r.newWorker(r.Client, r.worker))
	r.deliver(paid("T1", ""))
	r.await(1, `credits`)
	behind := r.open(func(c *sdk.Config) { c.Now = func() time.Time { return r.Clock.Now().Add(-time.Hour) } })
	require.Equal(t, 200, send(behind, "a", paid("T2", "")))
	r.await(2, `credits`)
}
