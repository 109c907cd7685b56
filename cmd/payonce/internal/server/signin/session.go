package signin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/forwarded"
	"github.com/payonce/payonce/sdk/console"
)

const sessionCookie = "payonce_session"

// session is a signed cookie, so every process honours it and none stores it. The
// signature covers the password's hash: a new password ends the user's sessions.
func (g *Gate) session(user User, since int64) string {
	claim := fmt.Sprintf("%s:%d", user.User, since)
	mac := hmac.New(sha256.New, []byte(g.Secret))
	mac.Write([]byte(claim + ":" + user.PasswordHash))
	return claim + ":" + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Authorize is the console's Authorize.
func (g *Gate) Authorize(r *http.Request) (console.Access, error) {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return console.Access{}, console.ErrNotSignedIn
	}
	name, rest, _ := strings.Cut(cookie.Value, ":")
	digits, _, _ := strings.Cut(rest, ":")
	since, _ := strconv.ParseInt(digits, 10, 64) // anything else fails the signature
	user, known := g.find(name)
	if !known || !hmac.Equal([]byte(cookie.Value), []byte(g.session(user, since))) || g.Now().Sub(time.Unix(since, 0)) >= g.Lifetime {
		return console.Access{}, console.ErrNotSignedIn
	}
	return user.Access, nil
}

func (g *Gate) setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	public, _ := forwarded.Resolve(r, g.TrustedProxies)
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: value, Path: g.Prefix, MaxAge: maxAge,
		HttpOnly: true, Secure: g.Secure || public.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}
