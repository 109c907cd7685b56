package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
)

// ticked returns what a group's form sends as it stands, with a reason.
func ticked(p page) url.Values {
	form := because("The outage is over")
	for _, box := range regexp.MustCompile(`name="case" value="([^"]*)" checked`).FindAllStringSubmatch(p.html, -1) {
		form.Add("case", html.UnescapeString(box[1]))
	}
	return form
}

func (s *shop) die(account, reference string) {
	s.t.Helper()
	during(&s.appDown, func() { s.notify(account, paid("T-"+reference, reference, 1000)) })
	s.Clock.Add(time.Second)
}

func TestAGroupTakesOneActionAndOneReason(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for i := range 4 {
		s.die(wave, fmt.Sprint("ORD-", i))
	}
	s.die(orange, "OTHER-ACCOUNT")
	s.die(rival, "THEIRS")
	s.underpay(wave, "HELD")

	list := s.open(prefix + "/cases?account=" + wave)
	assert.Contains(t, list.text(), "The app could not credit it the stock service refused the order")
	assert.Contains(t, list.text(), "All 5 Needs a retry 4 On hold 1")
	offer := s.open(list.link("Retry…"))
	assert.Regexp(t, "each of these 4 cases.*1 other case is left out", offer.text())
	assert.Contains(t, s.submit(offer, because("x")).text(), "Tick at least one case")

	form := ticked(offer)
	form["case"] = form["case"][1:]
	s.die(wave, "OPENED-SINCE")
	s.signIn(admin)
	form.Add("case", s.search("THEIRS").find(`/cases/(case-[^/]+)/`))
	s.signIn(console.Access{User: "closer", AllMerchants: true, Actions: []console.Action{console.ActionDismiss}})
	assert.Equal(t, http.StatusForbidden, s.submit(offer, form).status)

	s.signIn(support)
	for range 2 {
		assert.Regexp(t, "Done for 3 cases.*1 case was already closed", s.submit(offer, form).text(), "a double click gets one answer")
	}
	form.Set("why", "A colleague's reason")
	assert.NotContains(t, s.submit(offer, form).text(), "Done for")
	for order, credits := range map[string]int{"ORD-0": 0, "ORD-1": 1, "ORD-2": 1, "ORD-3": 1, "OTHER-ACCOUNT": 0, "THEIRS": 0, "OPENED-SINCE": 0} {
		assert.Len(t, s.credits(order), credits, order)
	}
	assert.Contains(t, s.search("ORD-2").text(), "The outage is over")
}

func TestAGroupReleasesNothingOdd(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "SHORT-1")
	s.underpay(wave, "SHORT-2")
	s.expect(wave, "T-1", "OVER", 2500)
	s.notify(wave, paid("T-1", "OVER", 25000))
	s.notify(wave, paid("T-2", "TWICE", 5000))
	s.notify(wave, paid("T-3", "TWICE", 5000))
	s.leaveUnconfirmed(sdk.Ref{TransactionID: "T-4", Reference: "UNSURE"})

	everything := ticked(s.open(prefix + "/group/dismiss"))
	require.Len(t, everything["case"], 5)
	assert.Contains(t, s.submit(s.open(prefix+"/group/release"), everything).text(), "Done for 2 cases")
	assert.Len(t, s.credits("SHORT-2"), 1)
	assert.Len(t, s.credits("TWICE"), 1)
	assert.Empty(t, s.credits("OVER"))

	s.provider.paid.Store("T-4", paid("T-4", "UNSURE", 700))
	assert.Contains(t, s.submit(s.open(prefix+"/group/check"), everything).text(), "Done for 1 case")
	assert.Equal(t, []int64{700}, s.credits("UNSURE"))
}

func TestAGroupReleasesNothingThatItsOwnFormWouldAskAbout(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for order, francs := range map[string]int64{"MORE": 500_000, "LESS": 100, "EXACT": 5000} {
		s.expect(orange, "OURS-"+order, order, 5000)
		s.notify(wave, paid("T-"+order, order, francs))
	}
	s.expect(wave, "T-1", "REPRICED", 500_000)
	require.NoError(t, s.Client.Cancel(t.Context(), sdk.OrderRef{Merchant: "boutique", Reference: "REPRICED"}))
	s.expect(wave, "T-2", "REPRICED", 5000)
	s.notify(wave, paid("T-1", "REPRICED", 500_000))

	for _, list := range []string{"/", "/cases", "/payments", "/group/dismiss"} {
		for _, order := range []string{"MORE", "REPRICED"} {
			assert.Contains(t, s.open(prefix+list).text(), order+" 500 000 FCFA expected 5 000 FCFA", list)
		}
	}
	everything := ticked(s.open(prefix + "/group/dismiss"))
	require.Len(t, everything["case"], 4)
	assert.Contains(t, s.submit(s.open(prefix+"/group/release"), everything).text(), "Done for 1 case")
	assert.Equal(t, []int64{5000}, s.credits("EXACT"))
	for _, order := range []string{"MORE", "LESS", "REPRICED"} {
		assert.Contains(t, s.submit(s.formFor(order, "Release"), because("x")).text(), "although the order is for 5 000 FCFA", order)
		assert.Empty(t, s.credits(order), order)
	}
}

func TestAGroupCreditsNoOrderTwice(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, order := range []string{"ALONE", "SHORT-TWICE", "PAID-SINCE"} {
		s.underpay(wave, order)
	}
	for order, francs := range map[string]int64{"SHORT-TWICE": 20000, "PAID-SINCE": 25000} {
		s.expect(orange, "AGAIN-"+order, order, 25000)
		s.notify(orange, paid("AGAIN-"+order, order, francs))
	}
	s.expect(orange, "OURS", "NAMED-TWICE", 25000)
	for id, order := range map[string]string{"T-1": "NAMED-TWICE", "T-2": "NAMED-TWICE", "T-3": "PAID-SINCE"} {
		s.notify(wave, paid(id, order, 25000))
	}
	offer := s.open(prefix + "/group/release")
	assert.Contains(t, offer.text(), "6 other cases are left out")
	assert.Contains(t, s.submit(offer, ticked(s.open(prefix+"/group/dismiss"))).text(), "Done for 1 case")
	assert.Equal(t, [][]int64{{20000}, {}, {25000}}, [][]int64{s.credits("ALONE"), s.credits("SHORT-TWICE"), s.credits("PAID-SINCE")})
	assert.Empty(t, s.credits("NAMED-TWICE"))
}

func TestTheNextCaseIsTheNextOfTheSameList(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.die(wave, "FIRST")
	s.die(wave, "SECOND")
	s.die(orange, "OTHER-ACCOUNT")
	s.die(wave, "THIRD")
	title := func(p page) string { return p.find(`<h1[^>]*>(.*?)</h1>`) }
	retry := func(p page) page { return s.follow(s.submit(s.open(p.link("Retry")), because("Fixed"))) }

	first := s.open(s.open(prefix + "/cases?account=" + wave).link("FIRST"))
	second := s.open(first.link("Next case"))
	require.Equal(t, "SECOND", title(second))
	third := s.open(retry(second).link("Next case"))
	require.Equal(t, "THIRD", title(third))
	skipped := s.open(retry(third).link("Next case"))
	require.Equal(t, "FIRST", title(skipped))
	assert.NotContains(t, retry(skipped).text(), "Next case")
}

func TestAGroupSaysWhichCasesCameBack(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	s.underpay(wave, "ORD-2")
	offer := s.open(prefix + "/group/release")
	outcome := s.submit(offer, ticked(offer))
	assert.Contains(t, outcome.text(), "Done for 2 cases. The workers do the rest")

	refresh := url.Values{}
	for _, input := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(outcome.html, -1) {
		refresh.Add(input[1], html.UnescapeString(input[2]))
	}
	during(&s.appDown, s.Drain)
	assert.Regexp(t, "2 cases did not go through.*The app could not credit it", s.submit(outcome, refresh).text())
	s.submit(s.formFor("ORD-1", "Retry"), because("Fixed"))
	s.Drain()
	assert.Regexp(t, "Done for 1 case.*1 case did not go through.*ORD-2", s.submit(outcome, refresh).text())
	assert.Empty(t, s.credits("ORD-2"), "a refresh takes no action")
}

func TestAGroupDoesNotCallDoneWhatWillBeHeldAgain(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	s.expect(wave, "T-2", "ORD-2", 5000)
	during(&s.appDown, func() { s.notify(wave, paid("T-2", "ORD-2", 5000)) })
	s.die(wave, "ORD-3")
	s.expect(wave, "T-4", "ORD-2", 5000)
	s.notify(wave, paid("T-4", "ORD-2", 5000))

	offer := s.open(prefix + "/group/retry")
	assert.Regexp(t, "Done for 1 case.*1 case did not go through.*ORD-2.*already paid", s.submit(offer, ticked(offer)).text())
	assert.Len(t, s.credits("ORD-2"), 1)
}

func TestAGroupIsUntickedFilteredAndReopened(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	s.underpay(wave, "ORD-2")
	s.notify(wave, paid("T-1", "TWICE", 5000))
	s.notify(wave, paid("T-2", "TWICE", 5000))

	list := s.open(prefix + "/cases?reason=amount_differs")
	assert.NotContains(t, list.text(), "TWICE")
	offer := s.open(list.link("Dismiss…"))
	require.Len(t, ticked(offer)["case"], 2)
	none := s.open(offer.link("Untick all"))
	assert.Empty(t, ticked(none)["case"])
	assert.Equal(t, ticked(offer), ticked(s.open(none.link("Tick all"))))
	s.submit(offer, ticked(offer))

	undo := s.open(s.open(prefix + "/closed").link("Reopen…"))
	assert.Contains(t, undo.text(), "support-1: “The outage is over”")
	s.signIn(console.Access{User: "closer", AllMerchants: true, Actions: []console.Action{console.ActionDismiss}})
	assert.Equal(t, http.StatusForbidden, s.submit(undo, ticked(undo)).status)
	s.signIn(support)
	for range 2 {
		assert.Contains(t, s.submit(undo, ticked(undo)).text(), "Done for 2 cases")
	}
	assert.Len(t, ticked(s.open(prefix + "/group/dismiss"))["case"], 3)
	assert.Empty(t, s.credits("ORD-1"))
}
