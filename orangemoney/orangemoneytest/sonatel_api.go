package orangemoneytest

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	sonatelLoginPath    = "/oauth/v1/token"
	sonatelMerchantCode = "123456"
	sonatelTokenSeconds = 299
	sonatelTimeLayout   = "2006-01-02T15:04:05.000Z"
)

type sonatelAPI struct{ backend *simulator.Backend }

func newSonatelAPI(backend *simulator.Backend) http.Handler {
	a := sonatelAPI{backend}
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+sonatelLoginPath, a.login)
	mux.HandleFunc("GET /api/eWallet/v1/transactions", a.guard(a.search))
	mux.HandleFunc("GET /api/eWallet/v1/transactions/{id}/status", a.guard(a.status))
	mux.HandleFunc("POST /api/eWallet/v4/qrcode", a.guard(a.createQRCode))
	return mux
}

func (a sonatelAPI) login(w http.ResponseWriter, r *http.Request) {
	credentials := a.backend.Credentials()
	switch {
	case r.PostFormValue("grant_type") != "client_credentials":
		simulator.WriteJSON(w, http.StatusBadRequest, map[string]string{"error": "unsupported_grant_type", "error_description": "Unsupported grant"})
	case r.PostFormValue("client_id") != credentials.ClientID || !a.backend.Accepts(r.PostFormValue("client_secret"), credentials.APISecret):
		simulator.WriteJSON(w, http.StatusUnauthorized, map[string]string{"error": "unauthorized_client", "error_description": "Bad client credentials"})
	default:
		simulator.WriteJSON(w, http.StatusOK, struct {
			AccessToken string `json:"access_token"`
			TokenType   string `json:"token_type"`
			ExpiresIn   int    `json:"expires_in"`
		}{a.backend.IssueToken(sonatelTokenSeconds * time.Second), "Bearer", sonatelTokenSeconds})
	}
}

func (a sonatelAPI) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch valid, _ := a.backend.CheckToken(token); {
		case !isBearer || !valid:
			writeSonatelProblem(w, r, http.StatusUnauthorized, "10")
		case !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
			writeSonatelProblem(w, r, http.StatusUnsupportedMediaType, "20")
		default:
			next(w, r)
		}
	}
}

func (a sonatelAPI) status(w http.ResponseWriter, r *http.Request) {
	p, found := a.backend.Find(r.PathValue("id"))
	if !found || p.Status == paytype.StatusPending {
		writeSonatelProblem(w, r, http.StatusNotFound, "60")
		return
	}
	simulator.WriteJSON(w, http.StatusOK, map[string]string{"status": newSonatelTransaction(p).Status})
}

func (a sonatelAPI) search(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	page, pageErr := strconv.ParseUint(cmp.Or(query.Get("page"), "0"), 10, 16)
	size, sizeErr := strconv.ParseUint(cmp.Or(query.Get("size"), "20"), 10, 16)
	if pageErr != nil || sizeErr != nil || size > 500 {
		writeSonatelProblem(w, r, http.StatusBadRequest, "20")
		return
	}
	if query.Has("fromDateTime") {
		a.ledger(w, r, int(page), int(size))
		return
	}
	var payments []simulator.Payment
	if query.Has("reference") {
		payments = a.backend.FindByReference(query.Get("reference"))
	} else if p, found := a.backend.Find(query.Get("transactionId")); found {
		payments = append(payments, p)
	}
	rows := []sonatelTransaction{}
	for _, p := range payments {
		// An unpaid QR code is no transaction, and a type filter hides real ones.
		if p.Status == paytype.StatusPending || query.Has("type") {
			continue
		}
		row := newSonatelTransaction(p)
		if !strings.ContainsAny(p.WireAmount, ".eE") {
			row.Amount.Value += ".0"
		}
		row.CreatedAt = p.CreatedAt.UTC().Format(sonatelTimeLayout)
		row.UpdatedAt = cmp.Or(p.SettledAt, p.CreatedAt).UTC().Format(sonatelTimeLayout)
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b sonatelTransaction) int { return strings.Compare(b.CreatedAt, a.CreatedAt) })
	rows = rows[min(int(page*size), len(rows)):]
	simulator.WriteJSON(w, http.StatusOK, rows[:min(int(size), len(rows))])
}

// writeSonatelProblem has a "status" that is a string, like a payment's.
func writeSonatelProblem(w http.ResponseWriter, r *http.Request, statusCode int, code string) {
	w.Header().Set("Content-Type", "application/problem+json")
	simulator.WriteJSON(w, statusCode, map[string]string{
		"type":     "about:blank",
		"title":    http.StatusText(statusCode),
		"detail":   http.StatusText(statusCode),
		"instance": r.URL.Path,
		"status":   strconv.Itoa(statusCode),
		"code":     code,
	})
}
