package signin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"

	"github.com/payonce/payonce/internal/forwarded"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
)

const sessionCookie = "payonce_session"

// holder covers the password's hash, so that a new password is another holder.
func (u User) holder() string {
	return fmt.Sprintf("%s:%x", u.User, sha256.Sum256([]byte(u.PasswordHash)))
}

// EndLapsedSessions ends, in every process and for good, the sessions that were
// started under c and whose user, password or secret is not in next.
func (c Config) EndLapsedSessions(ctx context.Context, client *sdk.Client, next Config) error {
	if len(c.Users) == 0 {
		return nil
	}
	sessions, err := client.Sessions(c.Secret, c.Lifetime)
	if err != nil {
		return err
	}
	var staying []string
	if next.Secret == c.Secret {
		for _, user := range next.Users {
			staying = append(staying, user.holder())
		}
	}
	return sessions.EndAllExcept(ctx, staying...)
}

// Authorize is the console's Authorize. It admits nobody while Postgres cannot be asked.
func (g *Gate) Authorize(r *http.Request) (console.Access, error) {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return console.Access{}, console.ErrNotSignedIn
	}
	holder, found, err := g.Sessions.Holder(r.Context(), cookie.Value)
	if err != nil {
		return console.Access{}, err
	}
	i := slices.IndexFunc(g.Users, func(u User) bool { return u.holder() == holder })
	if !found || i < 0 {
		return console.Access{}, console.ErrNotSignedIn
	}
	return g.Users[i].Access, nil
}

// startSession ends the session that it replaces, which no sign-out could reach afterwards.
func (g *Gate) startSession(w http.ResponseWriter, r *http.Request, user User) error {
	if err := g.endSession(r); err != nil {
		return err
	}
	token, err := g.Sessions.Start(r.Context(), user.holder())
	if err == nil {
		g.setCookie(w, r, token, int(g.Lifetime.Seconds()))
	}
	return err
}

// endSession goes on if the browser is closed meanwhile.
func (g *Gate) endSession(r *http.Request) error {
	cookies := r.CookiesNamed(sessionCookie)
	if len(cookies) == 0 {
		return nil
	}
	return g.Sessions.End(context.WithoutCancel(r.Context()), cookies[0].Value)
}

func (g *Gate) setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	public, _ := forwarded.Resolve(r, g.TrustedProxies)
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: value, Path: g.Prefix, MaxAge: maxAge,
		HttpOnly: true, Secure: g.Secure || public.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}
