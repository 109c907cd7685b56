package console

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

var (
	inEnglish = locale{english, time.UTC, time.Now}
	inFrench  = locale{french, time.UTC, time.Now}
)

// matchesIn returns the groups of each match in the files, tests apart.
func matchesIn(t *testing.T, glob, pattern string) [][]string {
	t.Helper()
	files, err := filepath.Glob(glob)
	require.NoError(t, err)
	var matches [][]string
	for _, file := range files {
		if !strings.HasSuffix(file, "_test.go") {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			matches = append(matches, regexp.MustCompile(pattern).FindAllStringSubmatch(string(source), -1)...)
		}
	}
	require.NotEmpty(t, matches, pattern)
	return matches
}

func assertKnown(t *testing.T, keys ...string) {
	t.Helper()
	for _, key := range keys {
		assert.NotZero(t, messages[key], key)
	}
}

func TestEveryMessageIsInBothLanguages(t *testing.T) {
	values := regexp.MustCompile(`\{[0-9]\}`)
	for key, m := range messages {
		assert.NotEmpty(t, m.en, key)
		assert.NotEmpty(t, m.fr, key)
		assert.ElementsMatch(t, values.FindAllString(m.en, -1), values.FindAllString(m.fr, -1), key)
	}
}

func TestEveryMessageInUseIsInTheCatalogue(t *testing.T) {
	for _, glob := range []string{"*.go", "templates/*"} {
		for _, use := range matchesIn(t, glob, `\bsay[( ]"([a-z_.]+[a-z])"`) {
			assertKnown(t, use[1])
		}
		for _, use := range matchesIn(t, glob, `\bcount[( ]"([a-z_.]+)"`) {
			assertKnown(t, use[1]+".one", use[1]+".other")
		}
	}
	for _, use := range matchesIn(t, "problem.go", `problem\{http\.\w+, "(\w+)"`) {
		assertKnown(t, "problem."+use[1], "problem."+use[1]+".advice")
	}
	for _, cause := range matchesIn(t, "../internal/reconcile/refusal.go", `Cause = "(\w+)"`) {
		assertKnown(t, "refusal."+cause[1])
	}
	for _, m := range mistakes {
		assert.Equal(t, m.pattern.NumSubexp(), strings.Count(messages["mistake."+m.name].fr, "{"), m.name)
		assertKnown(t, "mistake."+m.name)
	}
	for _, action := range AllActions() {
		assertKnown(t, "action."+string(action), "action."+string(action)+".effect")
	}
}

// The SDK's source is read so that a new constant fails this test.
func TestEveryValueOfTheSDKIsTranslated(t *testing.T) {
	for kind, set := range map[string]string{
		"State": "state", "Reason": "reason", "CaseKind": "case", "EventKind": "event", "Verdict": "verdict", "Source": "source",
		"RefundState": "refund", "AttemptState": "attempt", "Waiting": "waiting", "DayState": "day", "Obstacle": "obstacle", "LinkState": "link_state",
	} {
		for _, constant := range matchesIn(t, "../paytype/*.go", `(?m)^\t\w+ +`+kind+` += "(\w+)"`) {
			assertKnown(t, set+"."+constant[1])
		}
	}
	for _, situation := range matchesIn(t, "../paytype/*.go", `(?m)^\t\w+ +Situation += "(\w+)"`) {
		assert.NotRegexp(t, `status is|answer\.\w`, inEnglish.answer(orderIn("paid", sdk.Situation(situation[1]))).Sentence)
	}
}

func orderIn(state sdk.OrderState, situation sdk.Situation) sdk.OrderStatus {
	point := sdk.Point{Situation: situation}
	return sdk.OrderStatus{State: state, Answer: sdk.OrderAnswer{Situation: situation, Points: []sdk.Point{point}, Next: point}}
}

func TestUnknownValuesAreShownInTheirOwnWords(t *testing.T) {
	assert.Equal(t, badge{"partly refunded", toneNeutral}, inFrench.badge("state", "partly_refunded"))
	assert.Equal(t, "payer blocked", inFrench.because("payer_blocked", sdk.Money{}))
	assert.Equal(t, "This order’s status is “in dispute”.", inEnglish.answer(orderIn("in_dispute", "disputed")).Sentence)
	assert.Equal(t, []Action{ActionDismiss}, actionsFor(sdk.Case{Kind: "disputed"}))
}

func TestFiguresAreWrittenForTheirReader(t *testing.T) {
	for _, c := range [][2]string{
		{"25 000 FCFA", inEnglish.money(sdk.XOF(25000))},
		{"1 250 000 FCFA", inFrench.money(sdk.XOF(1250000))},
		{"500 XAF", inFrench.money(sdk.Money{Minor: 500, Currency: "XAF"})},
		{"1 234,50 EUR", inFrench.money(sdk.Money{Minor: 123450, Currency: "EUR"})},
		{"—", inFrench.money(sdk.Money{})},
		{"1er août 2026", inFrench.date(time.Date(2026, time.August, 1, 0, 0, 0, 0, time.UTC))},
		{"12,5 %", inFrench.share(1, 8)},
		{"< 0.1%", inEnglish.share(1, 100000)},
	} {
		assert.Equal(t, strings.ReplaceAll(c[0], " ", nbsp), c[1])
	}
	assert.Equal(t, "0 paiement", inFrench.count("payments", 0))
	assert.Equal(t, "0 payments", inEnglish.count("payments", 0))
}
