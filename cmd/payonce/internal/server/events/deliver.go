package events

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk"
)

const (
	timeout = 15 * time.Second

	// The body of an answer is read only to keep the connection.
	largestAnswer = 64 << 10

	// concurrency is how many events one worker delivers at once.
	concurrency = 20
)

// Secret is a key that signs events.
type Secret []byte

// ParseSecret reads "whsec_" and base64. Its error completes a sentence about the secret.
func ParseSecret(text string) (Secret, error) {
	encoded, prefixed := strings.CutPrefix(text, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !prefixed || err != nil {
		return nil, errors.New("must be whsec_ and then base64")
	}
	if len(key) < 24 || len(key) > 64 {
		return nil, errors.New("must hold 24 to 64 bytes")
	}
	return key, nil
}

// Endpoint is where a shop takes events.
type Endpoint struct {
	URL string

	// Secrets each sign every event, so that a shop can change over at its own time.
	Secrets []Secret

	// Operator means that it is the operator's, and no shop's.
	Operator bool
}

func (e Endpoint) name() string {
	if e.Operator {
		return "the operator's URL"
	}
	return "the shop"
}

// deliver makes one attempt to deliver an event.
func (p Publisher) deliver(ctx context.Context, task *asynq.Task) error {
	event, err := Read(task.Payload())
	if err != nil {
		return sdk.Permanent(fmt.Errorf("read the event: %w", err))
	}
	endpoint := p.endpoint(event.Merchant)
	status, header, err := endpoint.post(ctx, event)
	if status/100 == 2 {
		return nil
	}
	if err == nil {
		err = endpoint.refusal(status)
	}
	err = fmt.Errorf("%s was not delivered: %w", event.Type, err)
	wait, again := nextWait(sdk.TaskAttempt(ctx), header.Get("Retry-After"), time.Now())
	if !again || status == http.StatusGone {
		return sdk.Permanent(err)
	}
	return sdk.RetryIn(wait, err)
}

// noAnswer is a timeout, after which the SDK gives the shop's events fewer places.
type noAnswer struct{ from string }

func (n noAnswer) Error() string { return fmt.Sprintf("%s did not answer within %s", n.from, timeout) }
func (noAnswer) Timeout() bool   { return true }

func (e Endpoint) refusal(status int) error {
	if status/100 == 3 {
		return fmt.Errorf("%s answered %d, and redirects are not followed", e.name(), status)
	}
	return fmt.Errorf("%s answered %d", e.name(), status)
}

// post keeps the URL, which may hold a password, out of its errors.
func (e Endpoint) post(ctx context.Context, event Stored) (status int, header http.Header, err error) {
	if e.URL == "" {
		return 0, nil, errors.New("its merchant has no events URL in this worker's config")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(event.Body))
	if err != nil {
		return 0, nil, errors.Unwrap(err)
	}
	// The real time, since the shop holds it against its own clock.
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "payonce")
	request.Header.Set("Webhook-Id", event.ID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", e.sign(event.ID+"."+timestamp+"."+string(event.Body)))

	answer, err := client.Do(request)
	if failure, failed := errors.AsType[*url.Error](err); failed {
		if failure.Timeout() {
			return 0, nil, noAnswer{e.name()}
		}
		return 0, nil, fmt.Errorf("%s did not answer: %w", e.name(), failure.Err)
	}
	defer answer.Body.Close()
	_, _ = io.CopyN(io.Discard, answer.Body, largestAnswer)
	return answer.StatusCode, answer.Header, nil
}

func (e Endpoint) sign(content string) string {
	signatures := make([]string, len(e.Secrets))
	for i, secret := range e.Secrets {
		mac := hmac.New(sha256.New, secret)
		mac.Write([]byte(content))
		signatures[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return strings.Join(signatures, " ")
}
