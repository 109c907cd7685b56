package orangemoneytest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/skip2/go-qrcode"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

const sonatelLongestValidity = 86400

type sonatelQRRequest struct {
	Code   json.Number `json:"code"`
	Name   string      `json:"name"`
	Amount struct {
		Value int64  `json:"value"`
		Unit  string `json:"unit"`
	} `json:"amount"`
	Reference    string `json:"reference"`
	Validity     int    `json:"validity"`
	Restrictions struct {
		SingleUse bool `json:"isSingleUse"`
	} `json:"restrictions"`
	SuccessURL string `json:"callbackSuccessUrl"`
	CancelURL  string `json:"callbackCancelUrl"`
}

func (a sonatelAPI) createQRCode(w http.ResponseWriter, r *http.Request) {
	var request sonatelQRRequest
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		writeSonatelProblem(w, r, http.StatusBadRequest, "20")
		return
	}
	if utf8.RuneCountInString(request.Name) > 30 {
		writeSonatelProblem(w, r, http.StatusInternalServerError, "1")
		return
	}
	callbackURL := r.Header.Get("X-Callback-Url")
	if field := a.invalidField(request, callbackURL); field != "" {
		writeSonatelViolation(w, field, "is not valid")
		return
	}
	validity := cmp.Or(request.Validity, sonatelLongestValidity)
	p, err := a.backend.Create(simulator.Order{Reference: request.Reference, Amount: paytype.XOF(request.Amount.Value)}, simulator.Checkout{
		// Merchants report both: escaped ampersands, and no key in the header.
		WebhookURL: strings.ReplaceAll(callbackURL, "&", "&amp;"), OmitAuthorization: true,

		ReturnURL: request.SuccessURL, CancelURL: request.CancelURL,
		Lifetime: time.Duration(validity) * time.Second, Reusable: !request.Restrictions.SingleUse,
	})
	if err != nil {
		writeSonatelViolation(w, "code", err.Error())
		return
	}
	simulator.WriteJSON(w, http.StatusOK, struct {
		ID        string            `json:"qrId"`
		Image     []byte            `json:"qrCode"`
		DeepLink  string            `json:"deepLink"`
		DeepLinks map[string]string `json:"deepLinks"`
		ShortLink string            `json:"shortLink"`
		Validity  int               `json:"validity"`
		ValidFor  map[string]string `json:"validFor"`
	}{
		simulator.RandomText(hexDigits, 20), qrImage(p.Link), p.Link, map[string]string{"MAXIT": p.Link, "OM": p.Link}, "", validity,
		map[string]string{"startDateTime": p.CreatedAt.UTC().Format(sonatelTimeLayout), "endDateTime": p.ExpiresAt.UTC().Format(sonatelTimeLayout)},
	})
}

func (a sonatelAPI) invalidField(r sonatelQRRequest, callbackURL string) string {
	bad := func(address string) bool { return address != "" && !a.backend.AcceptsURL(address) }
	// Sonatel does not say which hosts it refuses, so those under .invalid stand for them.
	badReturn := func(address string) bool {
		u, err := url.Parse(address)
		return err != nil || strings.HasSuffix(u.Hostname(), ".invalid") || bad(address) && !a.backend.AcceptsAppURL(address)
	}
	switch {
	case r.Code != sonatelMerchantCode:
		return "code"
	case r.Name == "":
		return "name"
	case r.Amount.Value < 1 || r.Amount.Unit != "XOF":
		return "amount"
	case utf8.RuneCountInString(r.Reference) > 50:
		return "reference"
	case r.Validity < 0 || r.Validity > sonatelLongestValidity:
		return "validity"
	case badReturn(r.SuccessURL):
		return "callbackSuccessUrl"
	case badReturn(r.CancelURL):
		return "callbackCancelUrl"
	case bad(callbackURL):
		return "X-Callback-Url"
	default:
		return ""
	}
}

func writeSonatelViolation(w http.ResponseWriter, field, message string) {
	w.Header().Set("Content-Type", "application/problem+json")
	simulator.WriteJSON(w, http.StatusBadRequest, struct {
		Title      string              `json:"title"`
		Status     string              `json:"status"`
		Code       string              `json:"code"`
		Violations []map[string]string `json:"violations"`
	}{"Bad Request", "400", "20", []map[string]string{{"field": field, "message": message}}})
}

// qrImage is a real QR code of the simulator's pay page.
func qrImage(link string) []byte {
	// Only a link of thousands of bytes fails, and the adapter does without an image.
	image, _ := qrcode.Encode(link, qrcode.Medium, 264)
	return image
}
