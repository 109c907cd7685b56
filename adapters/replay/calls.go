package replay

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/payonce/payonce/adapters/simulator"
)

// statusCalls notices when the status API has told the app of the payment.
// Counting calls would not do: the app also asks about earlier runs, and may have
// wrong keys.
type statusCalls struct {
	expected atomic.Pointer[expectation]
}

type expectation struct {
	payment  simulator.Payment
	answered chan struct{}
	once     sync.Once
}

// expect returns a channel that is closed once an answer has told of p.
func (c *statusCalls) expect(p simulator.Payment) <-chan struct{} {
	e := &expectation{payment: p, answered: make(chan struct{})}
	c.expected.Store(e)
	return e.answered
}

func (c *statusCalls) watch(api func(*simulator.Backend) http.Handler) func(*simulator.Backend) http.Handler {
	return func(backend *simulator.Backend) http.Handler {
		handler := api(backend)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			e, answer := c.expected.Load(), httptest.NewRecorder()
			handler.ServeHTTP(answer, r)
			// With its length known and flushed, the answer is whole before the server can close.
			maps.Copy(w.Header(), answer.Header())
			w.Header().Set("Content-Length", strconv.Itoa(answer.Body.Len()))
			w.WriteHeader(answer.Code)
			_, _ = w.Write(answer.Body.Bytes()) // Flush reports the error
			delivered := http.NewResponseController(w).Flush() == nil

			if delivered && e != nil && answer.Code/100 == 2 && mentions(answer.Body.String(), &e.payment) {
				e.once.Do(func() { close(e.answered) })
			}
		})
	}
}

// mentions looks for the receipt too, as some answers do not repeat the id.
func mentions(answer string, p *simulator.Payment) bool {
	return strings.Contains(answer, p.ID) || (p.Receipt != "" && strings.Contains(answer, p.Receipt))
}
