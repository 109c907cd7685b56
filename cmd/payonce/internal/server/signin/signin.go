// Package signin puts the console behind a name and a password.
package signin

import (
	_ "embed" // for the page
	"html/template"
	"log/slog"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"

	"github.com/payonce/payonce/internal/forwarded"
	"github.com/payonce/payonce/sdk"
)

const (
	// DefaultLifetime is a working day.
	DefaultLifetime = 8 * time.Hour

	largestForm = 8 << 10
)

// Config is who may sign in, and for how long.
type Config struct {
	Users []User

	// Secret keys the digests under which sessions are stored.
	Secret   string
	Lifetime time.Duration
}

// Gate is the sign-in of one console. It needs at least one user.
type Gate struct {
	Config

	// Prefix is the console's path, without a final slash.
	Prefix string

	// Secure keeps the cookie to HTTPS.
	Secure bool

	Sessions       *sdk.Sessions
	TrustedProxies []netip.Prefix
	Throttle       *Throttle
	Logger         *slog.Logger
	Now            func() time.Time
}

func (g *Gate) signInPath() string { return g.Prefix + "/sign-in" }

// SignOutPath takes a POST that ends the browser's session.
func (g *Gate) SignOutPath() string { return g.Prefix + "/sign-out" }

// Mount adds the sign-in page and the sign-out.
func (g *Gate) Mount(mux *http.ServeMux) {
	sameOrigin := http.NewCrossOriginProtection()
	mux.HandleFunc("GET "+g.signInPath(), func(w http.ResponseWriter, r *http.Request) { g.show(w, r, http.StatusOK) })
	mux.Handle("POST "+g.signInPath(), sameOrigin.Handler(http.MaxBytesHandler(http.HandlerFunc(g.signIn), largestForm)))
	mux.Handle("POST "+g.SignOutPath(), sameOrigin.Handler(http.MaxBytesHandler(http.HandlerFunc(g.signOut), largestForm)))
}

// Redirect sends a stranger to the sign-in page, which leads back.
func (g *Gate) Redirect(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, g.signInPath()+"?"+url.Values{"next": {r.URL.RequestURI()}}.Encode(), http.StatusSeeOther)
}

func (g *Gate) find(name string) (User, bool) {
	i := slices.IndexFunc(g.Users, func(u User) bool { return u.User == name })
	return g.Users[max(i, 0)], i >= 0
}

func (g *Gate) signIn(w http.ResponseWriter, r *http.Request) {
	name, password := strings.TrimSpace(r.PostFormValue("user")), r.PostFormValue("password")
	_, from := forwarded.Resolve(r, g.TrustedProxies)
	// An unknown name is checked against another user's hash, to take as long.
	user, known := g.find(name)
	passed, wait := g.Throttle.try(r.Context(), g.Now(), from, name, func() bool { return user.hasPassword(password) && known })
	switch {
	case wait > 0:
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
		g.show(w, r, http.StatusTooManyRequests)
	case !passed:
		// An unknown name may be a password typed in the wrong box.
		if !known {
			name = "(unknown)"
		}
		g.Logger.Warn("a sign-in failed", "user", name, "from", from)
		g.show(w, r, http.StatusUnauthorized)
	default:
		if err := g.startSession(w, r, user); err != nil {
			g.Logger.Error("a sign-in could not be stored", "user", name, "error", err)
			g.show(w, r, http.StatusServiceUnavailable)
			return
		}
		g.Logger.Info("signed in", "user", name, "from", from)
		http.Redirect(w, r, g.destination(r.PostFormValue("next")), http.StatusSeeOther)
	}
}

// destination never leads out of the console.
func (g *Gate) destination(next string) string {
	page, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(path.Clean(page.Path), g.Prefix+"/") {
		return g.Prefix + "/"
	}
	return (&url.URL{Path: path.Clean(page.Path), RawQuery: page.RawQuery}).String()
}

// signOut leaves the cookie if the session could not be ended, for another try.
func (g *Gate) signOut(w http.ResponseWriter, r *http.Request) {
	if err := g.endSession(r); err != nil {
		g.Logger.Error("a sign-out could not be stored", "error", err)
		g.show(w, r, http.StatusServiceUnavailable)
		return
	}
	g.setCookie(w, r, "", -1)
	http.Redirect(w, r, g.signInPath(), http.StatusSeeOther)
}

//go:embed page.html
var pageSource string

var (
	page      = template.Must(template.New("").Parse(pageSource))
	languages = language.NewMatcher([]language.Tag{language.English, language.French})
)

func (g *Gate) show(w http.ResponseWriter, r *http.Request, status int) {
	var chosen string
	if cookie, err := r.Cookie("payonce_lang"); err == nil {
		chosen = cookie.Value
	}
	_, index := language.MatchStrings(languages, chosen, r.Header.Get("Accept-Language"))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'")
	w.WriteHeader(status)
	_ = page.Execute(w, struct { // a visitor who left needs no answer
		French, SigningOut, Wrong, Throttled, Unavailable bool
		Action, Next, User                                string
	}{
		French: index == 1, SigningOut: r.URL.Path == g.SignOutPath(),
		Wrong: status == http.StatusUnauthorized, Throttled: status == http.StatusTooManyRequests, Unavailable: status == http.StatusServiceUnavailable,
		Action: r.URL.Path, Next: r.FormValue("next"), User: r.PostFormValue("user"),
	})
}
