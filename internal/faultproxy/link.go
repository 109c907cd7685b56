package faultproxy

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
)

const bufferSize = 32 << 10

// A link is one client's connection and its counterpart to the server.
type link struct {
	proxy  *Proxy
	client *net.TCPConn
	ctx    context.Context // done once the link is cut
	cancel context.CancelFunc
	sprung atomic.Pointer[trap] // set while the next reply is to be lost

	// replied is set from a reply until the next request.
	replied atomic.Bool
}

func newLink(p *Proxy, client *net.TCPConn) *link {
	ctx, cancel := context.WithCancel(context.Background())
	return &link{proxy: p, client: client, ctx: ctx, cancel: cancel}
}

// cut resets the client's connection; serve then closes the server's.
func (l *link) cut() {
	l.cancel()
	_ = l.client.SetLinger(0)
	_ = l.client.Close()
}

func (l *link) serve() {
	defer l.cancel()
	if !l.proxy.awaitFlow(l.ctx) {
		return
	}
	conn, err := new(net.Dialer).DialContext(l.ctx, "tcp", l.proxy.target)
	if err != nil {
		l.cut()
		return
	}
	server := conn.(*net.TCPConn)

	var pumps sync.WaitGroup
	pumps.Go(func() { l.forwardRequests(server) })
	pumps.Go(func() {
		l.forwardReplies(server)
		l.cancel()
	})
	<-l.ctx.Done()
	_ = server.Close()
	_ = l.client.Close()
	pumps.Wait()

	// The link ended before any reply, so that reply is still to be lost.
	if t := l.sprung.Load(); t != nil {
		l.proxy.arm(t)
	}
}

func (l *link) forwardRequests(server *net.TCPConn) {
	// Half-closing lets the server finish what it has been sent.
	defer func() { _ = server.CloseWrite() }()
	buffer := make([]byte, bufferSize)
	var earlier []byte
	for {
		n, err := l.client.Read(buffer)
		if !l.proxy.awaitFlow(l.ctx) || err != nil {
			return
		}
		chunk := buffer[:n]
		if l.replied.Swap(false) {
			l.proxy.roundTrips.Add(1)
		}
		if l.sprung.Load() == nil {
			l.sprung.Store(l.proxy.spring(l, earlier, chunk))
		}
		if _, err := server.Write(chunk); err != nil {
			return
		}
		earlier = append(earlier, chunk[max(n-maxPattern, 0):]...)
		earlier = earlier[max(len(earlier)-maxPattern, 0):]
	}
}

func (l *link) forwardReplies(server *net.TCPConn) {
	buffer := make([]byte, bufferSize)
	for {
		n, err := server.Read(buffer)
		if !l.proxy.awaitFlow(l.ctx) || err != nil {
			return
		}
		if t := l.sprung.Swap(nil); t != nil {
			l.cut()
			close(t.fired)
			return
		}
		l.replied.Store(true)
		if _, err := l.client.Write(buffer[:n]); err != nil {
			return
		}
	}
}
