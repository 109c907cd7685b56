package simulator

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"time"
)

// Target sends one webhook once, and returns the answer's status code.
type Target func(ctx context.Context, w Webhook) (statusCode int, err error)

// webhookTransport keeps enough connections for a burst not to use up the
// machine's ports. As a bare transport, it follows no redirect.
var webhookTransport = &http.Transport{MaxIdleConnsPerHost: 1024, IdleConnTimeout: 5 * time.Second}

// ToURL sends webhooks over HTTP.
func ToURL(url string) Target {
	return func(ctx context.Context, w Webhook) (int, error) {
		request, err := w.httpRequest(ctx, url)
		if err != nil {
			return 0, err
		}
		response, err := webhookTransport.RoundTrip(request)
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 1<<20)) // only to reuse the connection
		return response.StatusCode, nil
	}
}

// ToHandler hands webhooks straight to a handler, as requests for path.
func ToHandler(handler http.Handler, path string) Target {
	return func(ctx context.Context, w Webhook) (int, error) {
		request, err := w.httpRequest(ctx, path)
		if err != nil {
			return 0, err
		}
		request.Host, request.RemoteAddr, request.RequestURI = "shop.example", "127.0.0.1:49152", request.URL.RequestURI()
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, request)
		return recorder.Code, nil
	}
}

// extend adds the webhook's sub-path and query to the target's address.
func (w Webhook) extend(address *url.URL) {
	if w.SubPath != "" {
		address.Path = strings.TrimSuffix(address.Path, "/") + "/" + w.SubPath
	}
	if len(w.Query) > 0 {
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+w.Query.Encode(), "&")
	}
}

func (w Webhook) httpRequest(ctx context.Context, url string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, w.Method, url, bytes.NewReader(w.Body))
	if err != nil {
		return nil, err
	}
	w.extend(request.URL)
	if w.Header != nil {
		request.Header = w.Header.Clone()
	}
	return request, nil
}
