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

const (
	connections   = 64
	answerTimeout = 10 * time.Second

	// longestLoad is how long a signature stays fresh, with a margin.
	longestLoad = 4 * time.Minute

	noAnswer = 0
)

// load sends requests in order, each connection waiting for its answer before it
// takes the next.
type load struct {
	requests    [][]byte
	connections int

	// pause follows each answer.
	pause time.Duration

	// limit is when the remaining requests are left unsent.
	limit time.Duration
}

type answer struct {
	status int
	took   time.Duration
}

// outcome has an answer for each request that was sent.
type outcome struct {
	answers []answer
	started time.Time
	elapsed time.Duration
}

func (l load) send(ctx context.Context, addr string) (outcome, error) {
	links := make([]link, l.connections)
	for i := range links {
		defer links[i].close()
		links[i].addr = addr
		if err := links[i].dial(); err != nil {
			return outcome{}, err
		}
	}

	answers := make([]answer, len(l.requests))
	var taken atomic.Int64
	var senders sync.WaitGroup
	started, limit := time.Now(), cmp.Or(l.limit, longestLoad)
	for i := range links {
		senders.Go(func() {
			for ctx.Err() == nil && time.Since(started) < limit {
				n := int(taken.Add(1)) - 1
				if n >= len(answers) {
					return
				}
				sent := time.Now()
				status := links[i].exchange(l.requests[n])
				answers[n] = answer{status: status, took: time.Since(sent)}
				time.Sleep(l.pause)
			}
		})
	}
	senders.Wait()
	return outcome{answers: answers[:min(int(taken.Load()), len(answers))], started: started, elapsed: time.Since(started)}, context.Cause(ctx)
}

func (o outcome) count(status int) (n int) {
	for _, a := range o.answers {
		if a.status == status {
			n++
		}
	}
	return n
}

func (o outcome) allAccepted(requests int) error {
	if accepted := o.count(http.StatusOK); accepted != requests {
		return fmt.Errorf("only %d of %d webhooks were answered 200 (%d got 503, %d no answer)",
			accepted, requests, o.count(http.StatusServiceUnavailable), o.count(noAnswer))
	}
	return nil
}

// latencies are in milliseconds.
func (o outcome) latencies() []float64 {
	return collect(o.answers, func(a answer) float64 { return milliseconds(a.took) })
}

// link is a keep-alive connection. It bypasses [http.Client], whose goroutines
// would take CPU from the receiver that is being measured.
type link struct {
	addr   string
	conn   net.Conn
	reader *bufio.Reader
}

func (l *link) dial() (err error) {
	l.conn, err = net.DialTimeout("tcp", l.addr, answerTimeout)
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
	_ = l.conn.SetDeadline(time.Now().Add(answerTimeout))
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
