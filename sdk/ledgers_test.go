package sdk_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// ledgerStub is a stub whose ledger a test controls.
type ledgerStub struct {
	*stub
	read func(context.Context) (paytype.LedgerPage, error)
}

func (s ledgerStub) ReadLedger(ctx context.Context, _ paytype.LedgerQuery) (paytype.LedgerPage, error) {
	return s.read(ctx)
}

func withLedgers(accounts int, read func(context.Context) (paytype.LedgerPage, error)) func(*rig) {
	return func(r *rig) {
		for i := range accounts {
			r.config.Accounts = append(r.config.Accounts, sdk.Account{Name: fmt.Sprint("t", i), Provider: ledgerStub{&stub{}, read}, ReadLedger: true})
		}
	}
}

func TestHangingLedgersKeepNoOtherFromBeingRead(t *testing.T) {
	t.Parallel()
	const moreThanAWorkerServes = 70
	var inFlight atomic.Int32
	allAtOnce := make(chan struct{}, 1)
	r := newRig(t, withLedgers(moreThanAWorkerServes, func(ctx context.Context) (paytype.LedgerPage, error) {
		if inFlight.Add(1) == moreThanAWorkerServes && len(allAtOnce) == 0 {
			allAtOnce <- struct{}{}
		}
		defer inFlight.Add(-1)
		<-ctx.Done()
		return paytype.LedgerPage{}, ctx.Err()
	}))
	r.run(r.newWorker(r.open(), r.worker))
	receive(t, allAtOnce)
}

func TestALedgersCursorThatCannotBeStoredIsItsError(t *testing.T) {
	t.Parallel()
	for _, page := range []paytype.LedgerPage{{Next: "\xff"}, {Tail: "a\x00"}} {
		r := newRig(t, withLedgers(1, func(context.Context) (paytype.LedgerPage, error) { return page, nil }))
		r.jump(0)
		require.Equal(t, 1, r.count(`payonce.ledger_reads WHERE kind = 'tail' AND last_error LIKE '%the ledger''s cursor%'`))
	}
}
