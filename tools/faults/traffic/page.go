package traffic

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
)

// A buyer's pauses double, so that outages seldom use up the unpaid attempts that a link allows.
const (
	firstPagePause   = 2 * time.Second
	longestPagePause = 16 * time.Second
	allowedAttempts  = 10
)

// errTurnedAway ends a buyer's story: the page takes no more attempts for longer than a run lasts.
var errTurnedAway = errors.New("the link's attempts are used up")

// payOnPage goes back to the page until it leads to a link that is still open, and pays that.
func (b linkBuyer) payOnPage(ctx context.Context, amount int64, clicks int) (simulator.Payment, error) {
	for ; ; clicks = 1 {
		link, err := b.choose(ctx, amount, clicks)
		if err != nil {
			return simulator.Payment{}, err
		}
		if p, err := b.payAt(ctx, link); !errors.Is(err, simulator.ErrClosed) {
			return p, err
		}
	}
}

// choose insists until the page sends the buyer to the provider, and returns that address.
func (b linkBuyer) choose(ctx context.Context, amount int64, clicks int) (string, error) {
	giveUp := time.Now().Add(patience)
	for pause := firstPagePause; time.Now().Before(giveUp); pause, clicks = min(2*pause, longestPagePause), 1 {
		link, err := b.click(clicks, func() (string, error) { return b.submit(ctx, amount) })
		if link != "" || err != nil {
			return link, err
		}
		if err := wait(ctx, pause); err != nil {
			return "", err
		}
	}
	return "", fmt.Errorf("the page of %s led to no payment at %s within %s", b.order.Reference, b.sim.Protocol().Name, patience)
}

// submit posts the page's form. It returns no link and no error if the buyer should try again.
func (b linkBuyer) submit(ctx context.Context, amount int64) (string, error) {
	form := url.Values{
		"account": {b.sim.Protocol().Name}, "amount": {strconv.FormatInt(amount, 10)},
		"first_name": {"Test"}, "last_name": {"Buyer"}, "email": {"buyer@shop.example"}, "phone": {"+2250700000000"},
	}
	b.posts.Add(1)
	switch answer := b.browse(ctx, http.MethodPost, b.page, form.Encode()); {
	case answer.statusCode == 0, answer.statusCode == http.StatusBadGateway, answer.statusCode == http.StatusServiceUnavailable:
		return "", nil
	case answer.statusCode == http.StatusTooManyRequests && b.posts.Load() > allowedAttempts:
		return "", errTurnedAway
	case answer.statusCode != http.StatusSeeOther:
		return "", fmt.Errorf("the page of %s answered %d to %s: %s", b.order.Reference, answer.statusCode, form.Encode(), answer.body)
	case strings.HasPrefix(answer.location, b.sim.URL()):
		return answer.location, nil
	case strings.Contains(answer.location, "scan="):
		return b.appLink(b.browse(ctx, http.MethodGet, "/pay/"+answer.location, "").body), nil
	default:
		// The page takes nothing for now, as while a part is unconfirmed.
		return "", nil
	}
}

var href = regexp.MustCompile(`href="([^"]+)"`)

// appLink returns the link under a QR code, if the page shows one.
func (b linkBuyer) appLink(page string) string {
	for _, match := range href.FindAllStringSubmatch(page, -1) {
		if link, _, _ := strings.Cut(html.UnescapeString(match[1]), "?"); strings.HasPrefix(link, b.sim.URL()) {
			return link
		}
	}
	return ""
}
