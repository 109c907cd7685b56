package sdk_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// payBy settles a payment that the status API describes.
func (r *rig) payBy(payer sdk.Payer, id, reference, receipt string, francs int64) {
	r.t.Helper()
	r.a.mu.Lock()
	r.a.known = append(r.a.known, sdk.Transaction{
		Ref: sdk.Ref{TransactionID: id, Reference: reference}, Status: sdk.StatusSucceeded, Amount: new(sdk.XOF(francs)), Receipt: receipt, Payer: payer,
		Metadata: map[string]string{"name": "Metadata"},
	})
	r.a.mu.Unlock()
	r.settle(hook{id: id, ref: reference})
}

// found lists the references of a search's payments, and then of its orders in brackets.
func (r *rig) found(q sdk.FindQuery) string {
	r.t.Helper()
	found, err := r.Client.Find(r.t.Context(), q)
	require.NoError(r.t, err, q.Text)
	var names []string
	for _, p := range found.Payments {
		names = append(names, p.Reference)
	}
	for _, o := range found.Orders {
		names = append(names, "["+o.Reference+"]")
	}
	if found.More {
		names = append(names, "more")
	}
	return strings.Join(names, " ")
}

var awa = sdk.Payer{Name: "Awa Koné-N’Guessan", Phone: "+2250700000000", Email: "Awa@example.com"}

func TestFindUnderstandsWhatACustomerSays(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("cos-1", "ORD-1042", 25000)
	r.payBy(awa, "cos-1", "ORD-1042", "MP2603.1030.A1", 25000)
	r.payBy(awa, "cos-2", "ORD-001043", "TX9Z", 1042)
	r.payBy(sdk.Payer{Name: "Moussa Koné", Phone: "05 00 00 00 00"}, "cos-3", "ORD-7", "", 25000)
	r.payBy(sdk.Payer{Name: "\"Fa\\tou\x00 <b>\" " + strings.Repeat("é", 3000), Phone: "771234567"}, "cos-4", "ORD-8", "", 500)
	r.expect("cos-5", "ORD-2000", 7000)

	says := map[string]string{
		"ORD-1042": "ORD-1042", "ord-1042": "ORD-1042", "ORD 1042": "ORD-1042", " ord1042\t": "ORD-1042", "commande n° 1042": "ORD-1042",
		"#1042": "ORD-1042 ORD-001043", "1043": "ORD-001043", "ORD 1043": "ORD-001043",
		"mp2603.1030.a1": "ORD-1042", "COS-2": "ORD-001043", "reçu tx9z": "ORD-001043", "awa@EXAMPLE.com": "ORD-001043 ORD-1042",
		"+225 07 00 00 00 00": "ORD-001043 ORD-1042 ORD-7", "0500000000": "ORD-7 ORD-001043 ORD-1042", "00221 77 123 45 67": "ORD-8",
		"KONE": "ORD-7 ORD-001043 ORD-1042", "n'guessan awa": "ORD-001043 ORD-1042", "Kone\u0301 Moussa": "ORD-7", "fa": "ORD-8",
		"07 00 00 00 00 25\u202f000 F CFA": "ORD-1042 ORD-7", "25.000F awa": "ORD-1042", "ord-1042 25000": "ORD-1042", "1042 25000": "ORD-1042",
		"771234567 600": "ORD-8", "25 000": "ORD-7 ORD-1042",
		"ord 2000": "[ORD-2000]", "#2000": "[ORD-2000]",
		"metadata": "", "ORD-9999": "", "%": "", `' | !:* \`: "", "ɛ中": "", strings.Repeat("1 ", 127): "",
	}
	for _, indexed := range []int{0, 4} {
		require.Equal(t, indexed, r.count("payonce.search_terms WHERE kind = 'payment'"))
		for text, want := range says {
			assert.Equal(t, want, r.found(sdk.FindQuery{Text: text}), text)
		}
		r.counter()()
	}
	assert.Equal(t, "ORD-7 more", r.found(sdk.FindQuery{Text: "kone", Limit: 1}))

	r.deliver(paid("cos-6", "WAITING"))
	assert.Equal(t, "WAITING", r.found(sdk.FindQuery{Text: "cos-6"}), "an exact name needs no worker")
	for _, text := range []string{" ", "a\x00", "\xff", strings.Repeat("x", 256)} {
		_, err := r.Client.Find(t.Context(), sdk.FindQuery{Text: text})
		assert.ErrorIs(t, err, sdk.ErrInvalid)
	}
}

func TestFindNamesAStartedAttemptByItsOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.exec(`INSERT INTO payonce.declarations (account_key, account, merchant, transaction_id, reference, order_reference, amount, currency, token_hash, data, declared_at, expires_at)
		VALUES ('a', 'a', 'default', 'T1', 'ORD-1042-K7Q9', 'ORD-1042', 5000, 'XOF', '', '', now(), now())`)
	for _, text := range []string{"ORD-1042", "#1042", "ord-1042-k7q9", "t1"} {
		assert.Equal(t, "[ORD-1042]", r.found(sdk.FindQuery{Text: text}), text)
	}
	assert.Empty(t, r.found(sdk.FindQuery{Text: "9"}))
}

func TestFindTakesAPartOrTheBeginningOfAReference(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.payBy(awa, "T1", "ORD-K7QM2XWPL4ZT", "", 5000)
	r.expect("T2", "shop/2026/AB12CD/x", 5000)
	const paid, open = "ORD-K7QM2XWPL4ZT", "[shop/2026/AB12CD/x]"
	for range 2 {
		for text, want := range map[string]string{
			"K7QM2XWPL4ZT": paid, "k7qm2x": paid, "ORD-K7QM": paid, "ord k7qm2xwp": paid, "commande K7QM2XWPL4ZT": paid,
			"ab12cd": open, "2026": open, "2026/AB12CD": open, "shop/2026/AB": open,
			"K7Q": "", "QM2XWPL4ZT": "", "K7QM2XWPL4ZZ": "",
		} {
			assert.Equal(t, want, r.found(sdk.FindQuery{Text: text}), text)
		}
		r.counter()()
	}
}

func TestFindKnowsThePayerGivenAtCheckoutUntilAPurge(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t)
	order := checkoutOf(5000)
	order.Payer = sdk.Buyer{FirstName: "Awa", LastName: "Koné", Phone: awa.Phone, Email: awa.Email}
	link := r.start(order)
	finds := func(want string) {
		t.Helper()
		for range 2 {
			for _, text := range []string{"kone awa", "07 00 00 00 00", awa.Email} {
				assert.Equal(t, want, r.found(sdk.FindQuery{Text: text}), text)
			}
			r.counter()()
		}
	}
	finds("[O]")
	r.a.set("T1", link.Reference, sdk.StatusSucceeded, 5000)
	require.Equal(t, sdk.OrderPaid, r.checkOrder().State)
	r.Drain()
	finds("O")

	r.Clock.Add(day)
	_, err := r.Client.Purge(t.Context(), sdk.PurgeOptions{Before: r.Clock.Now()})
	require.NoError(t, err)
	assert.Zero(t, r.count(`payonce.search_terms WHERE terms::text ~ 'awa|00000000'`)+r.count(`payonce.declarations WHERE payer <> ''`))
	finds("")
}

func TestFindStaysInScope(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Accounts[1].Merchant = "rival" })
	r.payBy(awa, "T1", "ORD-1", "", 5000)
	r.expect("T2", "ORD-2", 5000)

	assert.Equal(t, "ORD-1 [ORD-2]", r.found(sdk.FindQuery{Text: "5000", Scope: sdk.OnlyMerchants(sdk.DefaultMerchant)}))
	for _, text := range []string{"ORD-1", "ord 2", "awa", "5000"} {
		for _, q := range []sdk.FindQuery{{Scope: sdk.OnlyMerchants("rival")}, {Scope: sdk.OnlyMerchants()}, {Account: "b"}} {
			q.Text = text
			assert.Empty(t, r.found(q), text)
		}
	}
}

func TestFindReachesTheArchiveAndForgetsAPurgedPayer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.payBy(awa, "T1", "ORD-1", "", 5000)
	r.Clock.Add(100 * day)
	stop := r.run(r.newWorker(r.Client, r.worker))
	r.await(1, "payonce.archived_payments")
	stop()
	require.Equal(t, "ORD-1", r.found(sdk.FindQuery{Text: "awa"}))

	_, err := r.Client.Purge(t.Context(), sdk.PurgeOptions{Before: r.Clock.Now()})
	require.NoError(t, err)
	for text, want := range map[string]string{"awa": "", awa.Phone: "", awa.Email: "", "ord 1": "ORD-1"} {
		assert.Equal(t, want, r.found(sdk.FindQuery{Text: text}), text)
	}
	assert.Zero(t, r.count(`payonce.search_terms WHERE terms::text ~ 'awa|00000000'`))
}

func TestFindFollowsAPaymentThatChangesOnceIndexed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.payBy(awa, "T1", "ORD-1", "", 5000)
	r.payBy(awa, "T2", "ORD-2", "", 5000)
	r.counter()()
	r.exec(`UPDATE payonce.payments SET reference = 'ORD-31' WHERE transaction_id = 'T1'; DELETE FROM payonce.payments WHERE transaction_id = 'T2'`)

	for _, indexed := range []int{2, 1} {
		require.Equal(t, indexed, r.count("payonce.search_terms WHERE kind = 'payment'"))
		for text, want := range map[string]string{"ord 31": "ORD-31", "ord 1": "", "awa": "ORD-31"} {
			assert.Equal(t, want, r.found(sdk.FindQuery{Text: text}), text)
		}
		r.counter()()
	}
}

func TestWorkersIndexOlderRowsAndACommonNameGivesTheNewest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const rows = 3200
	r.exec(fmt.Sprintf(`
		INSERT INTO payonce.payments (id, account_key, account, merchant, transaction_id, reference, status, state, personal, source, claimed_at, undeclared)
		SELECT n, 'a', 'a', 'default', 'T' || n, 'ORD-' || n, 'succeeded', 'credited', '{"name":"Awa"}', 'webhook', now(), 'default' FROM generate_series(1, %d) n`, rows))
	r.expect("T0", "OLD-9000", 5000)
	r.exec(`SELECT payonce.rebuild_reports()`)
	require.Equal(t, "[OLD-9000]", r.found(sdk.FindQuery{Text: "old 9000"}))

	r.run(r.newWorker(r.Client, r.worker))
	r.await(rows+1, "payonce.search_terms WHERE terms IS NOT NULL")
	assert.Equal(t, "[OLD-9000]", r.found(sdk.FindQuery{Text: "old 9000"}))
	assert.Equal(t, "ORD-3200 ORD-3199 more", r.found(sdk.FindQuery{Text: "awa", Limit: 2, Account: "a"}))
	assert.Equal(t, "ORD-1", r.found(sdk.FindQuery{Text: "awa 1"}))
}
