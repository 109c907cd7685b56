package traffic

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// patience outlasts any run of faults, so that an app which never recovers fails the run.
const patience = 6 * time.Minute

var browser = &http.Client{
	Transport: &http.Transport{MaxIdleConnsPerHost: maxRequests}, Timeout: time.Minute,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// reply has no status code if it was lost.
type reply struct {
	statusCode     int
	location, body string
}

// browse does not count a 503 among the [Traffic.Unavailable].
func (t *Traffic) browse(ctx context.Context, method, path, body string) reply {
	receiver, done := t.nextReceiver()
	defer done()
	request, err := http.NewRequestWithContext(ctx, method, receiver+path, strings.NewReader(body))
	if err != nil {
		return reply{body: err.Error()}
	}
	// The page needs it, and the shop's JSON routes do not look.
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := browser.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{body: err.Error()}
	}
	return reply{response.StatusCode, response.Header.Get("Location"), string(text)}
}

// insist posts JSON to the shop until that succeeds, and returns the answer.
func (c *customer) insist(ctx context.Context, path string, request any) (string, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return "", err
	}
	for giveUp := time.Now().Add(patience); ; {
		answer := c.browse(ctx, http.MethodPost, path, string(body))
		if answer.statusCode == http.StatusOK {
			return answer.body, nil
		}
		if (answer.statusCode != 0 && answer.statusCode != http.StatusBadGateway) || time.Now().After(giveUp) {
			return "", fmt.Errorf("%s for %s was answered %d: %s", path, c.order.Reference, answer.statusCode, answer.body)
		}
		if err := wait(ctx, time.Second); err != nil {
			return "", err
		}
	}
}

func wait(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
