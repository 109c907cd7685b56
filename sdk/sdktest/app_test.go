package sdktest_test

import (
	"context"
	"errors"
	"log/slog"
	"path"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

func TestAppRunsHandlersTasksAndRetriesWithoutWaiting(t *testing.T) {
	t.Parallel()
	var app *sdktest.App
	var sentAt []time.Time
	app = sdktest.NewApp(t, sdk.Config{Logger: slog.New(slog.DiscardHandler)}, sdk.WorkerConfig{
		OnSuccess: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			if _, err := tx.ExecContext(ctx, `INSERT INTO credits VALUES (?)`, p.Amount.Minor); err != nil {
				return err
			}
			return tx.Enqueue(ctx, sdk.Task{Type: "sms"})
		},
		Tasks: map[string]asynq.Handler{"sms": asynq.HandlerFunc(func(context.Context, *asynq.Task) error {
			if sentAt = append(sentAt, app.Clock.Now()); len(sentAt) < 3 {
				return errors.New("the gateway is down")
			}
			return nil
		})},
	})
	_, err := app.DB.ExecContext(t.Context(), `CREATE TABLE credits (amount bigint)`)
	require.NoError(t, err)
	start := app.Clock.Now()

	require.Equal(t, sdk.StateCredited, app.Pay("ORD-1", sdk.XOF(5000)).State)
	app.Advance(time.Hour)

	require.Equal(t, []time.Time{start, start.Add(10 * time.Second), start.Add(40 * time.Second)}, sentAt)
	require.Equal(t, start.Add(time.Hour), app.Clock.Now())
	var total int
	require.NoError(t, app.DB.QueryRowContext(t.Context(), `SELECT sum(amount) FROM credits`).Scan(&total))
	require.Equal(t, 5000, total)
}

func TestAppPlaysALostWebhook(t *testing.T) {
	t.Parallel()
	var sources []sdk.Source
	app := sdktest.NewApp(t, sdk.Config{}, sdk.WorkerConfig{
		OnSuccess: func(_ context.Context, _ *sdk.Tx, p sdk.Payment) error {
			sources = append(sources, p.Source)
			return nil
		},
	})
	require.NoError(t, app.Client.Expect(t.Context(), sdk.Declaration{Account: sdktest.Account, Reference: "ORD-1", Amount: sdk.XOF(5000)}))
	app.Advance(time.Minute)
	require.Empty(t, sources)

	app.SetStatus(sdk.Transaction{Ref: sdk.Ref{TransactionID: "T1", Reference: "ORD-1"}, Status: sdk.StatusSucceeded, Amount: new(sdk.XOF(5000))})
	app.Advance(10 * time.Second)
	require.Equal(t, []sdk.Source{sdk.SourcePoll}, sources)
}

func TestAppPaysSeveralMerchants(t *testing.T) {
	t.Parallel()
	var merchants []string
	config := sdk.Config{Accounts: []sdk.Account{sdktest.NewAccount("awa-wave", "awa"), sdktest.NewAccount("koffi-wave", "koffi")}}
	app := sdktest.NewApp(t, config, sdk.WorkerConfig{OnSuccess: func(_ context.Context, _ *sdk.Tx, p sdk.Payment) error {
		merchants = append(merchants, p.Merchant)
		return nil
	}})

	app.Through("awa-wave").Pay("ORD-1", sdk.XOF(5000))
	app.Through("koffi-wave").Pay("ORD-1", sdk.XOF(5000))
	app.Pay("ORD-1", sdk.XOF(5000))

	require.Equal(t, []string{"awa", "koffi", sdk.DefaultMerchant}, merchants)
	require.Equal(t, sdk.StateHeld, app.Through("awa-wave").Pay("ORD-1", sdk.XOF(5000)).State)
}

func TestAppPaysALinkThatStartReturned(t *testing.T) {
	t.Parallel()
	config := sdk.Config{Accounts: []sdk.Account{sdktest.NewAccount("awa-wave", "awa")}}
	app := sdktest.NewApp(t, config, sdk.WorkerConfig{OnSuccess: func(context.Context, *sdk.Tx, sdk.Payment) error { return nil }})
	start := func(account string) string {
		link, err := app.Client.Start(t.Context(), sdk.Checkout{Account: account, Reference: "order_1", Amount: sdk.XOF(5000), ReturnURL: "https://shop.example/"})
		require.NoError(t, err)
		return link.URL
	}

	paid := app.PayLink(start("awa-wave"))
	require.Equal(t, []any{sdk.StateCredited, "awa", "order_1", sdk.XOF(5000)}, []any{paid.State, paid.Merchant, paid.Reference, paid.Amount})

	cancelled := start(sdktest.Account)
	require.NoError(t, app.Client.Cancel(t.Context(), sdk.OrderRef{Merchant: sdk.DefaultMerchant, Reference: "order_1"}))
	require.Equal(t, sdk.StateHeld, app.PayLink(cancelled).State)
}

func TestAppPaysWhatRemainsOfAPaymentLink(t *testing.T) {
	t.Parallel()
	app := sdktest.NewApp(t, sdk.Config{Links: sdk.LinkSettings{URL: "https://shop.example/pay"}, Accounts: []sdk.Account{sdktest.NewAccount("other", "school")}},
		sdk.WorkerConfig{OnSuccess: func(context.Context, *sdk.Tx, sdk.Payment) error { return nil }})
	for _, merchant := range []string{sdk.DefaultMerchant, "school"} {
		link, err := app.Client.CreateLink(t.Context(), sdk.LinkRequest{Merchant: merchant, Reference: "TERM-1", Amount: sdk.XOF(9000), MinimumPart: sdk.XOF(1000)})
		require.NoError(t, err)
		want := sdk.XOF(9000)
		if merchant == "school" {
			part, err := app.Client.PayLink(t.Context(), path.Base(link.URL), sdk.LinkPayment{Account: "other", Amount: sdk.XOF(2000)})
			require.NoError(t, err)
			want = app.PayLink(part.URL).Remaining
			require.Equal(t, sdk.XOF(7000), want)
		}
		payment := app.PayLink(link.URL)
		require.Equal(t, sdk.StateCredited, payment.State)
		require.Equal(t, want, payment.Amount)
		require.Zero(t, payment.Remaining.Minor)
	}
}
