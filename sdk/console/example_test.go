package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
	"github.com/payonce/payonce/sdk/sdktest"
)

func ExampleNew() {
	ctx := context.Background()
	servers, err := sdktest.StartServers(ctx)
	if err != nil {
		panic(err)
	}
	defer servers.Close()
	client, err := sdk.Open(ctx, sdk.Config{DatabaseURL: servers.DatabaseURL})
	if err != nil {
		panic(err)
	}
	defer client.Close()

	// These stand for the app's own sessions.
	sessions := map[string]string{"s3cret": "support-1"}

	handler, err := console.New(client, console.Config{
		Prefix: "/admin/payments",
		Authorize: func(r *http.Request) (console.Access, error) {
			cookie, err := r.Cookie("session")
			if err != nil || sessions[cookie.Value] == "" {
				return console.Access{}, console.ErrNotSignedIn
			}
			return console.Access{User: sessions[cookie.Value], AllMerchants: true, Actions: console.AllActions()}, nil
		},
		SignIn: http.RedirectHandler("/login", http.StatusSeeOther),
	})
	if err != nil {
		panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/admin/payments/", handler)

	for _, session := range []string{"expired", "s3cret"} {
		request, answer := httptest.NewRequest(http.MethodGet, "/admin/payments/", nil), httptest.NewRecorder()
		request.AddCookie(&http.Cookie{Name: "session", Value: session})
		mux.ServeHTTP(answer, request)
		fmt.Println(answer.Code)
	}
	// Output:
	// 303
	// 200
}
