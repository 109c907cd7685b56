package receive

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	maxBodySize = 256 << 10

	// maxBodyMemory bounds the bodies held by all requests together. Each is
	// copied a few times on its way to Postgres.
	maxBodyMemory = 8 << 20
)

var errBodyMemory = errors.New("overloaded: too many request bodies are in memory")

// bodyBudget charges for bytes as they arrive, so a sender that only announces a
// large body keeps nobody out.
type bodyBudget struct{ used atomic.Int64 }

type chargedReader struct {
	body    io.Reader
	budget  *bodyBudget
	charged int64
}

func (r *chargedReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.charged += int64(n)
	// A body of ordinary size is always let in: a flood of large forgeries must
	// not push out real webhooks.
	if r.budget.used.Add(int64(n)) > maxBodyMemory && r.charged > ordinaryBodySize {
		return n, errBodyMemory
	}
	return n, err
}

// read returns the request's body, and what gives its memory back.
func (b *bodyBudget) read(w http.ResponseWriter, r *http.Request, deadline time.Time) (body []byte, release func(), err error) {
	if r.ContentLength > maxBodySize {
		return nil, func() {}, &http.MaxBytesError{Limit: maxBodySize}
	}
	if r.Body == nil {
		return nil, func() {}, nil
	}
	// Where a wrapper hides the connection, the server's own timeouts apply.
	_ = http.NewResponseController(w).SetReadDeadline(deadline)

	reader := &chargedReader{body: http.MaxBytesReader(w, r.Body, maxBodySize), budget: b}
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), ordinaryBodySize)+bytes.MinRead))
	_, err = buffer.ReadFrom(reader)
	return buffer.Bytes(), func() { b.used.Add(-reader.charged) }, err
}
