package console

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/text/language"
)

type lang string

const (
	english lang = "en"
	french  lang = "fr"

	languageCookie = "payonce_lang"
	yearInSeconds  = 365 * 24 * 60 * 60
)

var languages = language.NewMatcher([]language.Tag{language.English, language.French})

// chooseLanguage follows the switch, which it remembers, and otherwise the browser.
func chooseLanguage(w http.ResponseWriter, r *http.Request, at mount) lang {
	if chosen := lang(r.URL.Query().Get("lang")); chosen == english || chosen == french {
		http.SetCookie(w, &http.Cookie{
			Name: languageCookie, Value: string(chosen), Path: cmp.Or(at.link(""), "/"),
			MaxAge: yearInSeconds, HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode,
		})
		return chosen
	}
	var remembered string
	if cookie, err := r.Cookie(languageCookie); err == nil {
		remembered = cookie.Value
	}
	if _, index := language.MatchStrings(languages, remembered, r.Header.Get("Accept-Language")); index == 1 {
		return french
	}
	return english
}

// locale writes words, numbers and times for a reader.
type locale struct {
	lang     lang
	location *time.Location
	now      func() time.Time
}

type message struct{ en, fr string }

// French keeps its spaced punctuation on the line of the word that it goes with.
var frenchSpacing = strings.NewReplacer(" :", nbsp+":", " ;", nbsp+";", " ?", nbsp+"?", "« ", "«"+nbsp, " »", nbsp+"»")

func (l locale) lookup(key string) (string, bool) {
	m, ok := messages[key]
	if l.lang == french {
		return frenchSpacing.Replace(m.fr), ok
	}
	return m.en, ok
}

// say returns a message with {1}, {2}... replaced by args.
func (l locale) say(key string, args ...string) string {
	text, ok := l.lookup(key)
	if !ok {
		return "⟦" + key + "⟧"
	}
	var pairs []string
	for i, arg := range args {
		pairs = append(pairs, fmt.Sprintf("{%d}", i+1), arg)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// count says a message about n things, which is its {1}.
func (l locale) count(key string, n int, args ...string) string {
	form := ".other"
	if n == 1 || (n == 0 && l.lang == french) {
		form = ".one"
	}
	return l.say(key+form, append([]string{l.number(n)}, args...)...)
}

// term names a value of one of the SDK's open sets. One that is newer than the
// catalogue is shown in its own words.
func (l locale) term(set, value string) string {
	if text, ok := l.lookup(set + "." + value); ok {
		return text
	}
	return strings.ReplaceAll(value, "_", " ")
}
