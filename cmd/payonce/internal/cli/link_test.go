package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// servePage says where the buyer's page is, as an app does when it starts.
func (s *shop) servePage(parts bool) {
	s.t.Helper()
	client, err := sdk.Open(s.t.Context(), sdk.Config{
		DatabaseURL: s.servers.DatabaseURL, Logger: quiet, Links: sdk.LinkSettings{URL: "https://shop.example/pay", StaffMayAllowParts: parts},
	})
	require.NoError(s.t, err)
	require.NoError(s.t, client.Close())
}

func TestALinkIsMadeFoundAndCancelled(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	assert.Contains(t, s.run(t, 2, "link", "ORD-1", "--amount", "5000").stderr, "start payonce serve with a public_url")
	s.servePage(false)
	for want, flags := range map[string][]string{
		"--amount is required":            nil,
		"staff_may_allow_parts":           {"--amount", "5000", "--minimum-part", "1000"},
		"--minimum-part 1.000 would mean": {"--amount", "5000", "--minimum-part", "1.000"},
		"--expires must be in the future": {"--amount", "5000", "--expires", "2020-01-01"},
	} {
		assert.Contains(t, s.run(t, 2, append([]string{"link", "ORD-1"}, flags...)...).stderr, want)
	}

	address := s.run(t, 0, "link", "ORD-1", "--amount", "5 000", "--expires", "2999-03-31", "--time-zone", "Africa/Porto-Novo").firstLine()
	assert.Regexp(t, `^https://shop.example/pay/\w{26}$`, address)
	again := decode[map[string]any](t, s.run(t, 0, "link", "ORD-1", "--amount", "5000", "--json"))
	assert.Equal(t, []any{address, "2999-03-31T23:00:00Z"}, []any{again["url"], again["expires_at"]})
	assert.Contains(t, s.run(t, 1, "link", "ORD-1", "--amount", "6000").stderr, "cancel that first")
	assert.Contains(t, s.run(t, 0, "list", "links").stdout, address)
	assert.Contains(t, s.run(t, 0, "find", "ord-1").stdout, "ORD-1")
	shown := s.run(t, 0, "show", "ORD-1")
	assert.Equal(t, "No payment seen yet: the order's link for 5000 XOF is open, and nobody is paying it.", shown.firstLine())
	assert.Contains(t, shown.stdout, "the link reaches its date")

	s.run(t, 2, "cancel-link", "ORD-1")
	s.run(t, 3, "cancel-link", "", "--why", "an unset variable")
	for range 2 {
		assert.Equal(t, "The link of ORD-1 is cancelled.", s.run(t, 0, "cancel-link", "ORD-1", "--why", "sold out").firstLine())
	}
	assert.Contains(t, s.run(t, 0, "show", "ORD-1").stdout, "sold out")
}

func TestALinkThatIsCancelledPartlyPaidIsACase(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.servePage(true)
	_, err := s.Client.CreateLink(t.Context(), sdk.LinkRequest{
		Reference: "TERM-1", Amount: sdk.XOF(9000), MinimumPart: sdk.XOF(1000), Metadata: map[string]string{"pupil": "42"},
	})
	require.NoError(t, err)
	s.buy("T-1", "TERM-1")
	shown := s.run(t, 0, "show", "TERM-1").stdout
	assert.Contains(t, shown, "4000 XOF of 9000 XOF remains")
	assert.Regexp(t, `pupil +42`, shown)

	part := func(francs int64) string {
		started, err := s.Client.Start(t.Context(), sdk.Checkout{
			Account: "test", Reference: "TERM-1", Amount: sdk.XOF(francs), Total: sdk.XOF(9000), ReturnURL: "https://shop.example/",
		})
		require.NoError(t, err)
		return started.URL
	}
	tooMuch := part(4000)
	s.PayLink(part(1000))
	held := s.PayLink(tooMuch)
	assert.Contains(t, s.answer("TERM-1").Answer, "Of the order's 9000 XOF, 3000 XOF remains.")
	s.run(t, 0, "dismiss", held.TransactionID, "--why", "given back in cash")

	assert.Contains(t, s.run(t, 0, "cancel-link", "TERM-1", "--why", "left the school").stdout, "3000 XOF of 9000 XOF unpaid")
	assert.Contains(t, s.run(t, 1, "link", "TERM-1", "--amount", "9000").stderr, "under another reference")
	s.run(t, 0, "dismiss", "TERM-1", "--why", "kept as a deposit")
	assert.Empty(t, s.cases())
}

func TestACancelledOrderIsNoLongerBeingPaid(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "trial", Provider: &testProvider{}})
	s.servePage(true)
	s.run(t, 0, "link", "TERM-1", "--amount", "15000", "--minimum-part", "1000")
	for _, id := range []string{"T-1", "T-2"} {
		require.NoError(t, s.Client.Expect(t.Context(), sdk.Declaration{Account: "trial", TransactionID: id, Reference: "TERM-1", Amount: sdk.XOF(5000)}))
		s.notify("trial", paid(id, "TERM-1", sdk.XOF(5000)))
	}
	s.Drain()
	assert.Contains(t, s.answer("TERM-1").Answer, "is being paid")
	s.run(t, 0, "cancel-link", "TERM-1", "--why", "left the school")
	ended := s.answer("TERM-1").Answer
	assert.NotContains(t, ended, "is being paid")
	assert.Contains(t, ended, "It is test money.")
}
