package paypage

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/internal/amounts"
)

// locale writes words, sums and times for a buyer.
type locale struct {
	Lang     string
	location *time.Location
}

var languages = language.NewMatcher([]language.Tag{language.French, language.English})

// localeOf follows the address, and otherwise the browser.
func localeOf(r *http.Request, location *time.Location) locale {
	// A provider may add its own "?token=" to a return address that has a query already.
	chosen, _, _ := strings.Cut(r.URL.Query().Get("lang"), "?")
	_, i := language.MatchStrings(languages, chosen, r.Header.Get("Accept-Language"))
	return locale{Lang: []string{"fr", "en"}[i], location: location}
}

// Say returns a message with {1}, {2}... replaced by args.
func (l locale) Say(key string, args ...string) string {
	text := messages[key].en
	if l.Lang == "fr" {
		text = strings.NewReplacer(" :", "\u00a0:", " ?", "\u00a0?").Replace(messages[key].fr)
	}
	var pairs []string
	for i, arg := range args {
		pairs = append(pairs, "{"+strconv.Itoa(i+1)+"}", arg)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Money writes a sum with its unit.
func (l locale) Money(m sdk.Money) string { return amounts.Format(m, l.Say("format.point")) }

// Number writes a sum as it may be typed.
func (l locale) Number(m sdk.Money) string { return amounts.Number(m.Decimal(), l.Say("format.point")) }

// Moment writes a date and a time.
func (l locale) Moment(t time.Time) string { return t.In(l.location).Format(l.Say("format.moment")) }
