// Package recipes_test runs the code of docs/recipes.md.
package recipes_test

import (
	"context"
	"errors"
	"os"
	"path"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

func topUp(id, wallet string, francs int64) sdk.LinkRequest {
	return sdk.LinkRequest{Reference: "TOPUP-" + id, Amount: sdk.XOF(francs), Metadata: map[string]string{"wallet": wallet}}
}

func creditWallet(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	if p.Metadata["wallet"] == "" {
		return sdk.Permanent(errors.New("the payment names no wallet"))
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO wallet_entries (wallet, amount) VALUES (?, ?)`, p.Metadata["wallet"], p.Amount.Minor)
	return err
}

func schoolFees(reference string, deadline time.Time) sdk.LinkRequest {
	return sdk.LinkRequest{Reference: reference, Amount: sdk.XOF(150_000), MinimumPart: sdk.XOF(25_000), ExpiresAt: deadline}
}

func creditFees(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	_, err := tx.ExecContext(ctx, `UPDATE fees SET paid = paid + ?, settled = settled OR ? WHERE reference = ?`,
		p.Amount.Minor, p.Remaining.Minor == 0, p.Reference)
	return err
}

func monthlyBill(member, month string) sdk.LinkRequest {
	return sdk.LinkRequest{
		Reference: "SUB-" + member + "-" + month, Amount: sdk.XOF(5000),
		Metadata: map[string]string{"member": member, "month": month},
	}
}

func creditMonth(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	if p.Metadata["member"] == "" {
		return sdk.Permanent(errors.New("the payment names no member"))
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO paid_months (member, month) VALUES (?, ?)`, p.Metadata["member"], p.Metadata["month"])
	return err
}

type shop struct {
	*sdktest.App
	t *testing.T
}

func newShop(t *testing.T, credit sdk.PaymentHandler, tables string) shop {
	app := sdktest.NewApp(t, sdk.Config{Links: sdk.LinkSettings{URL: "https://shop.example/pay"}}, sdk.WorkerConfig{OnSuccess: credit})
	_, err := app.DB.ExecContext(t.Context(), tables)
	require.NoError(t, err)
	return shop{App: app, t: t}
}

func (s shop) link(request sdk.LinkRequest) string {
	link, err := s.Client.CreateLink(s.t.Context(), request)
	require.NoError(s.t, err)
	return link.URL
}

func (s shop) read(query string) (value string) {
	require.NoError(s.t, s.DB.QueryRowContext(s.t.Context(), query).Scan(&value))
	return value
}

func TestATopUpAddsToItsWallet(t *testing.T) {
	t.Parallel()
	s := newShop(t, creditWallet, `CREATE TABLE wallet_entries (wallet text, amount bigint)`)
	s.PayLink(s.link(topUp("1", "awa", 2000)))
	s.PayLink(s.link(topUp("2", "awa", 2000)))
	s.PayLink(s.link(topUp("3", "moussa", 500)))

	require.Equal(t, "4000", s.read(`SELECT sum(amount) FROM wallet_entries WHERE wallet = 'awa'`))
	require.Equal(t, sdk.StateDead, s.PayLink(s.link(topUp("4", "", 500))).State)
}

func TestInstalmentsSettleWithTheLast(t *testing.T) {
	t.Parallel()
	s := newShop(t, creditFees, `CREATE TABLE fees AS SELECT 'TERM-1' AS reference, 0 AS paid, false AS settled`)
	url := s.link(schoolFees("TERM-1", s.Clock.Now().AddDate(0, 3, 0)))
	part, err := s.Client.PayLink(t.Context(), path.Base(url), sdk.LinkPayment{Account: sdktest.Account, Amount: sdk.XOF(50_000)})
	require.NoError(t, err)

	s.PayLink(part.URL)
	require.Equal(t, "(50000,f)", s.read(`SELECT (paid, settled)::text FROM fees`))
	s.PayLink(url)
	require.Equal(t, "(150000,t)", s.read(`SELECT (paid, settled)::text FROM fees`))
}

func TestASubscriptionBillsEachMonthOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t, creditMonth, `CREATE TABLE paid_months (member text, month text)`)
	march := s.link(monthlyBill("42", "2027-03"))
	s.PayLink(march)

	require.Equal(t, march, s.link(monthlyBill("42", "2027-03")))
	require.NotEqual(t, march, s.link(monthlyBill("42", "2027-04")))
	require.Equal(t, "42 2027-03", s.read(`SELECT string_agg(member || ' ' || month, ',') FROM paid_months`))
}

func TestThePageShowsThisCode(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("recipes_test.go")
	require.NoError(t, err)
	page, err := os.ReadFile("../../docs/recipes.md")
	require.NoError(t, err)

	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, blocks, 3)
	for _, block := range blocks {
		require.Contains(t, string(source), block[1])
	}
}
