package bench

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// The limits of a load.
const (
	Connections   = 64
	AnswerTimeout = 10 * time.Second

	// longestLoad is how long a signature stays fresh, with a margin.
	longestLoad = 4 * time.Minute

	noAnswer = 0
)

// Load sends requests in order, each connection waiting for its answer before it
// takes the next.
type Load struct {
	Requests    [][]byte
	Connections int

	// Pause follows each answer.
	Pause time.Duration

	// Limit is when the remaining requests are left unsent.
	Limit time.Duration
}

type answer struct {
	status int
	took   time.Duration
}

// Outcome has an answer for each request that was sent.
type Outcome struct {
	Answers []answer
	Started time.Time
	elapsed time.Duration
}

// Send opens its connections before the clock starts.
func (l Load) Send(ctx context.Context, addr string) (Outcome, error) {
	links := make([]link, l.Connections)
	for i := range links {
		defer links[i].close()
		links[i].addr = addr
		if err := links[i].dial(); err != nil {
			return Outcome{}, err
		}
	}

	answers := make([]answer, len(l.Requests))
	var taken atomic.Int64
	var senders sync.WaitGroup
	started, limit := time.Now(), cmp.Or(l.Limit, longestLoad)
	for i := range links {
		senders.Go(func() {
			for ctx.Err() == nil && time.Since(started) < limit {
				n := int(taken.Add(1)) - 1
				if n >= len(answers) {
					return
				}
				sent := time.Now()
				status := links[i].exchange(l.Requests[n])
				answers[n] = answer{status: status, took: time.Since(sent)}
				time.Sleep(l.Pause)
			}
		})
	}
	senders.Wait()
	return Outcome{Answers: answers[:min(int(taken.Load()), len(answers))], Started: started, elapsed: time.Since(started)}, context.Cause(ctx)
}

// Count is the number of answers with a status code.
func (o Outcome) Count(status int) (n int) {
	for _, a := range o.Answers {
		if a.status == status {
			n++
		}
	}
	return n
}

func (o Outcome) allAccepted(requests int) error {
	if accepted := o.Count(http.StatusOK); accepted != requests {
		return fmt.Errorf("only %d of %d webhooks were answered 200 (%d got 503, %d no answer)",
			accepted, requests, o.Count(http.StatusServiceUnavailable), o.Count(noAnswer))
	}
	return nil
}

// Latencies are in milliseconds.
func (o Outcome) Latencies() []float64 {
	return collect(o.Answers, func(a answer) float64 { return Milliseconds(a.took) })
}

// link is a keep-alive connection. It bypasses [http.Client], whose goroutines
// would take CPU from the receiver that is being measured.
type link struct {
	addr   string
	conn   net.Conn
	reader *bufio.Reader
}

func (l *link) dial() (err error) {
	l.conn, err = net.DialTimeout("tcp", l.addr, AnswerTimeout)
	l.reader = bufio.NewReader(l.conn)
	return err
}

func (l *link) close() {
	if l.conn != nil {
		_ = l.conn.Close()
		l.conn = nil
	}
}

// exchange returns the status code, or noAnswer.
func (l *link) exchange(request []byte) int {
	if l.conn == nil && l.dial() != nil {
		return noAnswer
	}
	_ = l.conn.SetDeadline(time.Now().Add(AnswerTimeout))
	// A server may answer and hang up before it has read a large body.
	_, writeErr := l.conn.Write(request)
	response, err := http.ReadResponse(l.reader, nil)
	if err != nil {
		l.close()
		return noAnswer
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || writeErr != nil || response.Close {
		l.close()
	}
	return response.StatusCode
}
