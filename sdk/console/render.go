package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"time"

	"github.com/payonce/payonce/sdk"
)

var (
	//go:embed templates
	templateFiles embed.FS

	// The style sheet is part of each page: one request, and refusals have it too.
	//go:embed style.css
	styleSheet string

	styleHash     = sha256.Sum256([]byte(styleSheet))
	contentPolicy = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) +
		"'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// renderer is the templates in one language.
type renderer struct {
	locale
	templates *template.Template
}

func newRenderer(l locale, at mount) (*renderer, error) {
	templates, err := template.New("").Funcs(template.FuncMap{
		"say": l.say, "count": l.count, "number": l.number, "money": l.money, "share": l.share,
		"day": l.day, "date": l.date, "clock": l.clock, "moment": l.moment, "span": l.span, "ago": l.ago,
		"link":         at.link,
		"iso":          func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"style":        func() template.CSS { return template.CSS(styleSheet) },
		"state":        func(s sdk.State) badge { return l.badge("state", string(s)) },
		"paymentState": l.paymentState,
		"kind":         func(k sdk.CaseKind) badge { return l.badge("case", string(k)) },
		"verdict":      func(v sdk.Verdict) badge { return l.badge("verdict", string(v)) },
		"refund":       func(s sdk.RefundState) badge { return badge{Label: l.term("refund", string(s)), Tone: refundTones[s]} },
		"dayState":     func(s sdk.DayState) badge { return l.badge("day", string(s)) },
		"refundStory":  l.refundStory,
		"queue":        l.queue,
		"reason":       func(r sdk.Reason) string { return l.term("reason", string(r)) },
		"source":       func(s sdk.Source) string { return l.term("source", string(s)) },
		"event":        func(k sdk.EventKind) string { return l.term("event", string(k)) },
	}).ParseFS(templateFiles, "templates/*.html")
	if err != nil {
		return nil, fmt.Errorf("parse the console's templates: %w", err)
	}
	return &renderer{locale: l, templates: templates}, nil
}

// frame is what surrounds every page.
type frame struct {
	Title   string
	Section string
	Search  string

	Lang            lang
	Admitted, Sells bool
	User            string
	SignOutURL      string
	English, French string
	Zone            string
}

// view is a template's data, which embeds a frame.
type view interface{ surround(*visit) }

func (f *frame) surround(v *visit) {
	f.Lang, f.Admitted, f.User = v.lang, v.access.seesAnything(), v.access.User
	f.English, f.French = v.with("lang", string(english)), v.with("lang", string(french))
	f.SignOutURL, f.Sells = v.config.SignOutURL, v.access.can(ActionLink)
	f.Zone = v.now().In(v.location).Format("MST")
}

func (v *visit) render(status int, name string, data view) error {
	data.surround(v)
	var page bytes.Buffer
	if err := v.templates.ExecuteTemplate(&page, name+".html", data); err != nil {
		return fmt.Errorf("render %s: %w", name, err)
	}
	header := v.w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	if v.r.Method == http.MethodPost {
		// Back cannot fetch the answer to a POST again, and shows an error unless the browser has kept it.
		header.Set("Cache-Control", "private, no-cache")
	}
	header.Set("Content-Language", string(v.lang))
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	// Under no-referrer a browser posts "Origin: null", which is refused on plain HTTP.
	header.Set("Referrer-Policy", "same-origin")
	v.w.WriteHeader(status)
	_, _ = page.WriteTo(v.w) // The visitor has left.
	return nil
}

func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil
}

// choice is an option of a filter or a form.
type choice struct {
	Value, Label, URL string
	Chosen            bool
	Count             int
}

// button leads to an action or another page.
type button struct {
	Label, URL string
	Primary    bool
}
