package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"

	"github.com/payonce/payonce/adapters/simulator"
)

func TestTheWebhookHandlerMountsOnChiAndGin(t *testing.T) {
	t.Parallel()
	s := newShop(t, credit)
	onChi := chi.NewRouter()
	onChi.Mount("/pay", s.Client.Handler("/pay"))
	gin.SetMode(gin.ReleaseMode)
	onGin := gin.New()
	onGin.Any("/pay/*route", gin.WrapH(s.Client.Handler("/pay")))

	for name, router := range map[string]http.Handler{"chi": onChi, "gin": onGin} {
		assert.Equal(t, http.StatusOK, s.send(wave, s.pay(wave, name, 5000), simulator.WebhookOptions{}, router, "/pay/"+wave), name)
		assert.Equal(t, []int64{5000}, s.credits(name), name)
	}
}

func TestTheConsoleMountsOnChiAtAnyPrefix(t *testing.T) {
	t.Parallel()
	s := newShop(t, credit)
	s.send(wave, s.pay(wave, "ORD-1", 5000), simulator.WebhookOptions{}, s.Client.AccountHandler(wave), "/")
	s.Drain()

	for _, at := range []string{"", "/payments", "/payments/", "/a/b/cases", "/opérations"} {
		router, base := chi.NewRouter(), strings.TrimSuffix(at, "/")
		router.Mount(base+"/", s.console(at))
		open := func(path string) *httptest.ResponseRecorder {
			answer := httptest.NewRecorder()
			router.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, base+path, nil))
			return answer
		}
		assert.Contains(t, open("/").Body.String(), "Needs your attention", at)
		assert.Contains(t, open("/payments").Body.String(), "ORD-1", at)
		assert.Contains(t, open("/search?q=ORD-1").Body.String(), "credited", at)
		assert.Equal(t, http.StatusNotFound, open("/nowhere").Code, at)
	}
}
