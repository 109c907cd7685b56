package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// till is a stub that creates and closes payments.
type till struct {
	*stub
	withoutIDs bool

	// during runs inside each creation call, and may fail it.
	during func() error

	calls    sync.Mutex
	created  []paytype.CreationRequest
	closed   []string
	closeErr error
}

func (*till) CheckCreation(r paytype.CreationRequest) error {
	if r.Amount.Minor < 100 {
		return &sdk.FieldError{Field: "Amount", Limit: "must be at least 100 XOF"}
	}
	return nil
}

func (p *till) CreatePayment(_ context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
	p.calls.Lock()
	p.created = append(p.created, r)
	id, during := fmt.Sprint("T", len(p.created)), p.during
	p.during = nil
	p.calls.Unlock()
	if during != nil {
		if err := during(); err != nil {
			return paytype.Creation{}, err
		}
	}
	created := paytype.Creation{URL: "https://pay.example/" + id}
	if !p.withoutIDs {
		created.TransactionID = id
	}
	return created, nil
}

func (p *till) ClosePayment(_ context.Context, q sdk.StatusQuery) error {
	p.calls.Lock()
	defer p.calls.Unlock()
	p.closed = append(p.closed, q.TransactionID)
	return p.closeErr
}

func newTill(t *testing.T, adjust ...func(*rig)) (*rig, *till) {
	t.Helper()
	p := &till{}
	return newRig(t, append(adjust, func(r *rig) {
		p.stub, r.config.Accounts[0].Provider, r.config.PublicURL = r.a, p, "https://shop.example/webhooks/"
		r.worker.OnRefund = func(context.Context, *sdk.Tx, sdk.Refund) error { return nil }
	})...), p
}

func checkoutOf(francs int64) sdk.Checkout {
	return sdk.Checkout{Account: "a", Reference: "O", Amount: sdk.XOF(francs), ReturnURL: "https://shop.example/back"}
}

func (r *rig) start(order sdk.Checkout) sdk.Link {
	r.t.Helper()
	link, err := r.Client.Start(r.t.Context(), order)
	require.NoError(r.t, err)
	return link
}

func TestAStartedOrderIsCreditedWithoutAWebhook(t *testing.T) {
	t.Parallel()
	for name, withoutIDs := range map[string]bool{"by id": false, "by reference": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, p := newTill(t)
			p.withoutIDs = withoutIDs
			order := checkoutOf(5000)
			order.Reference = "order_2f9c_été 0123456789abcdefghijk"
			link := r.start(order)
			require.Regexp(t, `^ORDER-2F9C-T-012345-[A-Z2-7]{10}$`, link.Reference)
			require.Equal(t, "https://shop.example/webhooks/a", p.created[0].WebhookURL)

			r.a.set("T1", link.Reference, sdk.StatusSucceeded, 5000)
			r.jump(10 * time.Second)
			require.Equal(t, []string{order.Reference}, r.strings(`SELECT reference FROM credits`))
			for _, name := range []string{order.Reference, link.Reference, "T1"} {
				timeline := r.timeline(name)
				require.Equal(t, []string{order.Reference}, timeline.Orders)
				require.Equal(t, sdk.OrderPaid, timeline.Status.State)
				require.Len(t, timeline.Status.Attempts, 1)
			}
			_, err := r.Client.Start(t.Context(), order)
			require.ErrorIs(t, err, sdk.ErrAlreadyPaid)
			require.ErrorIs(t, r.Client.Cancel(t.Context(), sdk.OrderRef{Reference: order.Reference}), sdk.ErrAlreadyPaid)
		})
	}
}

func TestStartsAtOnceShareOneLink(t *testing.T) {
	t.Parallel()
	r, p := newTill(t)
	clients := []*sdk.Client{r.Client, r.open()}
	for _, url := range atOnce(20, func(i int) string {
		link, err := clients[i%2].Start(t.Context(), checkoutOf(5000))
		return fmt.Sprint(link.URL, err)
	}) {
		require.Equal(t, "https://pay.example/T1<nil>", url)
	}
	require.Len(t, p.created, 1)
}

func TestADoubleClickThatCancelsTheFirstRequestMakesOneAttempt(t *testing.T) {
	t.Parallel()
	r, p := newTill(t)
	ctx, click := context.WithCancel(t.Context())
	left := make(chan struct{})
	p.during = func() error {
		click()
		<-left
		return nil
	}
	_, err := r.Client.Start(ctx, checkoutOf(5000))
	require.ErrorIs(t, err, context.Canceled)
	close(left)
	require.Equal(t, "T1", r.start(checkoutOf(5000)).TransactionID)
}

func TestALinkIsGivenOutAgainOnlyWhileItIsGood(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t)
	first := r.start(checkoutOf(5000))
	r.Clock.Add(27 * time.Minute)
	require.Equal(t, first, r.start(checkoutOf(5000)))
	r.Clock.Add(2 * time.Minute)
	second := r.start(checkoutOf(5000))
	require.Equal(t, "T2", second.TransactionID)

	r.settle(failed("T2", second.Reference))
	require.Equal(t, "T3", r.start(checkoutOf(5000)).TransactionID)
	other := checkoutOf(5000)
	other.Payer.Phone = "+221700000002"
	require.Equal(t, "T4", r.start(other).TransactionID)
}

func TestPayingAnOrderClosesItsOtherAttempts(t *testing.T) {
	t.Parallel()
	r, p := newTill(t)
	first, other := r.start(checkoutOf(5000)), checkoutOf(5000)
	other.Payer.Phone = "+221700000002"
	second := r.start(other)
	r.settle(paid("T2", second.Reference))
	require.Equal(t, []string{"T1"}, p.closed)

	r.settle(paid("T1", first.Reference))
	require.Equal(t, "O", r.onlyCase(sdk.CaseHeld, sdk.ReasonOrderAlreadyPaid).Reference)
}

func TestMoneyOnAWithdrawnAttemptIsHeld(t *testing.T) {
	t.Parallel()
	for name, withdraw := range map[string]func(*rig){
		"cancelled": func(r *rig) {
			require.NoError(r.t, r.Client.Cancel(r.t.Context(), orderO))
			require.NoError(r.t, r.Client.Cancel(r.t.Context(), orderO))
			r.stands(sdk.OrderCancelled, "")
		},
		"repriced": func(r *rig) {
			r.start(checkoutOf(7000))
			require.Equal(r.t, sdk.XOF(7000), r.stands(sdk.OrderPending, sdk.WaitingForWorker).Due)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, p := newTill(t)
			p.closeErr = sdk.ErrUnavailable
			link := r.start(checkoutOf(5000))
			withdraw(r)
			for range 4 {
				r.jump(time.Minute)
			}
			require.Equal(t, []string{"T1", "T1", "T1"}, p.closed)
			require.Empty(t, r.cases())

			r.a.set("T1", link.Reference, sdk.StatusSucceeded, 5000)
			r.jump(2 * time.Hour)
			r.onlyCase(sdk.CaseHeld, sdk.ReasonWithdrawn)
			require.Empty(t, r.credited())
			_, err := r.Client.Start(t.Context(), checkoutOf(5000))
			require.ErrorIs(t, err, sdk.ErrAlreadyPaid)
		})
	}
}

func TestACancelledOrExpiredOrderCanBeStartedAgain(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t)
	require.ErrorIs(t, r.Client.Cancel(t.Context(), orderO), sdk.ErrUnknownOrder)
	first := r.start(checkoutOf(5000))
	require.NoError(t, r.Client.Cancel(t.Context(), orderO))
	r.settle(failed("T1", first.Reference))
	r.jump(time.Hour)
	require.Empty(t, r.told())

	for range 2 {
		r.start(checkoutOf(5000))
		r.stands(sdk.OrderPending, sdk.WaitingForWorker)
		r.jump(time.Hour)
		r.stands(sdk.OrderExpired, "")
	}
	require.Equal(t, []string{"expired O", "expired O"}, r.told())
	r.settle(paid("T4", r.start(checkoutOf(5000)).Reference))
	require.Equal(t, []string{"T4"}, r.credited())
}

func TestAStartedOrderHoldsAPaymentThatOnlySharesItsReference(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t)
	r.start(checkoutOf(5000))
	r.settle(paid("theirs", "O"))
	r.onlyCase(sdk.CaseHeld, sdk.ReasonUndeclared)
}

func TestNoLinkIsReturnedIfTheOrderMovesOnDuringTheCall(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile func(*rig)
		want      error
	}{
		"cancelled":  {func(r *rig) { require.NoError(r.t, r.Client.Cancel(r.t.Context(), orderO)) }, sdk.ErrWithdrawn},
		"repriced":   {func(r *rig) { r.start(checkoutOf(7000)) }, sdk.ErrWithdrawn},
		"paid":       {func(r *rig) { r.expect("X", "O", 5000); r.deliver(paid("X", "O")) }, sdk.ErrAlreadyPaid},
		"lease lost": {func(r *rig) { r.exec(`UPDATE payonce.declarations SET leased_until = now()`) }, sdk.ErrUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, p := newTill(t)
			p.during = func() error {
				c.meanwhile(r)
				return nil
			}
			link, err := r.Client.Start(t.Context(), checkoutOf(5000))
			require.ErrorIs(t, err, c.want)
			require.Zero(t, link)
			r.Drain()
			require.Equal(t, []string{"T1"}, p.closed)
		})
	}
}

func TestAFailedStartLeavesOnlyALineInTheTimeline(t *testing.T) {
	t.Parallel()
	r, p := newTill(t)
	_, err := r.Client.Start(t.Context(), checkoutOf(99))
	require.ErrorIs(t, err, sdk.ErrInvalid)
	require.Empty(t, p.created)
	elsewhere := checkoutOf(5000)
	elsewhere.Account = "b"
	_, err = r.Client.Start(t.Context(), elsewhere)
	require.ErrorIs(t, err, sdk.ErrUnsupported)

	for cause, want := range map[error]error{
		sdk.ErrRefused: sdk.ErrRefused, sdk.ErrCredentials: sdk.ErrCredentials,
		&sdk.RateLimitError{}: sdk.ErrUnavailable, errors.New("connection reset"): sdk.ErrUnavailable,
	} {
		p.during = func() error { return cause }
		_, err := r.Client.Start(t.Context(), checkoutOf(5000))
		require.ErrorIs(t, err, want)
	}
	r.jump(48 * time.Hour)
	r.stands(sdk.OrderUnknown, "")
	require.ElementsMatch(t, []string{"checkout refused", "checkout credentials_refused", "checkout unavailable", "checkout unavailable"}, r.story("O"))
	require.Zero(t, r.a.calls())
	require.Empty(t, r.told())
	require.Equal(t, "T5", r.start(checkoutOf(5000)).TransactionID)
}

func TestARefundedOrderCanBeStartedAgain(t *testing.T) {
	t.Parallel()
	for _, francs := range []int64{5000, 7000} {
		t.Run(fmt.Sprint(francs), func(t *testing.T) {
			t.Parallel()
			r, _ := newTill(t)
			refunds := refundRig{rig: r}
			first := paid("T1", r.start(checkoutOf(5000)).Reference)
			r.settle(first)
			require.NoError(t, refunds.record("T1", "part", 1000))
			_, err := r.Client.Start(t.Context(), checkoutOf(francs))
			require.ErrorIs(t, err, sdk.ErrAlreadyPaid)
			require.NoError(t, refunds.record("T1", "rest", 0))
			r.stands(sdk.OrderRefunded, "")

			r.start(checkoutOf(francs))
			r.settle(first)
			require.Equal(t, sdk.XOF(francs), r.stands(sdk.OrderPending, sdk.WaitingForWorker).Due)
			r.jump(time.Hour)
			r.stands(sdk.OrderExpired, "")

			r.a.set("T3", r.start(checkoutOf(francs)).Reference, sdk.StatusSucceeded, francs)
			r.jump(10 * time.Second)
			r.stands(sdk.OrderPaid, "")
			require.Equal(t, []string{"T1", "T3"}, r.credited())
			require.Empty(t, r.cases())

			r.a.set("T2", r.timeline("O").Status.Attempts[1].Reference, sdk.StatusSucceeded, francs)
			r.jump(2 * time.Hour)
			r.onlyCase(sdk.CaseHeld, sdk.ReasonOrderAlreadyPaid)
		})
	}
}

func TestAPaidOrderIsRefusedWhileItsHandlerRuns(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t)
	r.deliver(paid("T1", r.start(checkoutOf(5000)).Reference))
	running, finish := make(chan struct{}), make(chan struct{})
	defer close(finish)
	r.worker.OnSuccess = func(context.Context, *sdk.Tx, sdk.Payment) error {
		close(running)
		<-finish
		return nil
	}
	r.run(r.newWorker(r.Client, r.worker))
	receive(t, running)

	_, err := r.Client.Start(t.Context(), checkoutOf(5000))

	require.ErrorIs(t, err, sdk.ErrAlreadyPaid)
	require.ErrorIs(t, r.Client.Cancel(t.Context(), orderO), sdk.ErrAlreadyPaid)
}

func TestStartWaitsForTheLockThatHandlersTake(t *testing.T) {
	t.Parallel()
	r, p := newTill(t)
	handler, err := r.DB.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = handler.ExecContext(t.Context(), `SELECT payonce.order_snapshot('default', 'O', 'wait')`)
	require.NoError(t, err)
	started := make(chan error, 1)
	go func() {
		_, err := r.Client.Start(t.Context(), checkoutOf(5000))
		started <- err
	}()

	r.await(1, `pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()`)
	require.Zero(t, r.count(`payonce.declarations`))
	require.NoError(t, handler.Commit())
	require.NoError(t, receive(t, started))
	require.Len(t, p.created, 1)
}

func TestWorkersForgetExpiredLinksButNotTheirAttempts(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t)
	old := r.start(checkoutOf(5000))
	r.Clock.Add(2 * time.Hour)
	fresh := r.start(checkoutOf(5000))
	stop := r.run(r.newWorker(r.Client, r.worker))
	r.await(1, `payonce.declarations WHERE link LIKE '%pay.example%'`)
	stop()

	require.Equal(t, fresh, r.start(checkoutOf(5000)))
	r.a.set("T1", old.Reference, sdk.StatusSucceeded, 5000)
	require.Equal(t, sdk.OrderPaid, r.checkOrder().State)
}

func TestAFieldHasOneNameWhoeverRefusesIt(t *testing.T) {
	t.Parallel()
	r, p := newTill(t)
	for _, c := range []struct {
		field string
		spoil func(*sdk.Checkout)
	}{
		{"Amount", func(c *sdk.Checkout) { c.Amount.Minor = 99 }},
		{"Amount", func(c *sdk.Checkout) { c.Amount.Minor = -1 }},
		{"Amount.Currency", func(c *sdk.Checkout) { c.Amount.Currency = "francs?" }},
		{"ReturnURL", func(c *sdk.Checkout) { c.ReturnURL = "htps://shop.example/r" }},
		{"ReturnURL", func(c *sdk.Checkout) { c.ReturnURL = "httos://shop.example/r" }},
		{"ReturnURL", func(c *sdk.Checkout) { c.ReturnURL = "/back" }},
		{"ReturnURL", func(c *sdk.Checkout) { c.ReturnURL = "javascript://%0Aalert(1)" }},
		{"CancelURL", func(c *sdk.Checkout) { c.CancelURL = "shop.example:8080/back" }},
	} {
		order := checkoutOf(5000)
		c.spoil(&order)
		_, err := r.Client.Start(t.Context(), order)
		var refused *sdk.FieldError
		require.ErrorAs(t, err, &refused)
		require.Equal(t, c.field, refused.Field)
	}
	require.Empty(t, p.created)
}

func TestWhatDecidesNothingCostsNoSale(t *testing.T) {
	t.Parallel()
	r, p := newTill(t)
	order := checkoutOf(5000)
	order.ReturnURL, order.Description, order.Payer.Phone = "myshop://paid", strings.Repeat("é", 300), "07\x00"
	order.Payer.LastName, order.Payer.Email = strings.Repeat("é", 300), strings.Repeat("a", 300)+"@shop.example"
	first := r.start(order)
	require.Equal(t, strings.Repeat("é", 255), p.created[0].Payer.LastName)
	require.Empty(t, p.created[0].Payer.Email)
	require.Equal(t, strings.Repeat("é", 255), p.created[0].Description)
	require.Equal(t, "shop.example", p.created[0].ShopName)

	order.ReturnURL, order.Method = "", "card"
	require.NotEqual(t, first.URL, r.start(order).URL, "another method needs another link")
	require.Equal(t, "card", p.created[1].Method)
}

func TestAStartedPaymentHasItsOrderAndAmountFromTheClaimOn(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t, onSuccess(func(context.Context, *sdk.Tx, sdk.Payment) error { return sdk.Permanent(errors.New("broken")) }))
	link := r.start(checkoutOf(130_000))
	r.deliver(hook{id: link.TransactionID, ref: link.Reference, status: sdk.StatusSucceeded})
	for _, state := range []sdk.State{sdk.StateReceived, sdk.StateDead} {
		found, err := r.Client.Find(t.Context(), sdk.FindQuery{Text: "O"})
		require.NoError(t, err)
		require.Empty(t, found.Orders)
		p := found.Payments[0]
		require.Equal(t, []any{state, "O", sdk.XOF(130_000), true}, []any{p.State, p.Reference, p.Amount, p.AmountUnverified})
		require.Equal(t, sdk.XOF(130_000), r.received())
		r.Drain()
	}
	require.Equal(t, sdk.XOF(130_000), r.onlyCase(sdk.CaseDead, sdk.ReasonHandlerFailed).Amount)
}

func TestACheckoutAndAnOrdersStatusTakeFewRoundTrips(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t)
	client, proxy := r.openBehindProxy()
	// The least of several leaves out connecting, preparing and the client's own chores.
	fewest := func(call func(i int)) int {
		least := math.MaxInt
		for i := range 10 {
			before := proxy.RoundTrips()
			call(i)
			least = min(least, proxy.RoundTrips()-before)
		}
		return least
	}
	var link sdk.Link
	order := checkoutOf(5000)
	starting := fewest(func(i int) {
		var err error
		order.Reference = fmt.Sprint("ORD-", i)
		link, err = client.Start(t.Context(), order)
		require.NoError(t, err)
	})
	r.settle(paid(link.TransactionID, link.Reference))
	require.NoError(t, refundRig{rig: r}.record(link.TransactionID, "", 1000))
	reading := fewest(func(int) {
		status, err := client.OrderStatus(t.Context(), sdk.OrderRef{Reference: order.Reference})
		require.NoError(t, err)
		require.Len(t, status.Refunds, 1)
	})
	t.Log(starting, reading)
	require.True(t, 0 < starting && starting <= 12, "a checkout takes %d", starting)
	require.True(t, 0 < reading && reading <= 8, "a status takes %d", reading)
}
