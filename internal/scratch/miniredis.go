package scratch

import (
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// miniRedis is miniredis with keys that expire, which its own do not unaided.
type miniRedis struct {
	server *miniredis.Miniredis
	stop   chan struct{}
	clock  sync.WaitGroup
}

func startMiniRedis(addr, password string) (*miniRedis, error) {
	m := &miniRedis{server: miniredis.NewMiniRedis(), stop: make(chan struct{})}
	m.server.RequireAuth(password)
	if err := m.server.StartAddr(addr); err != nil {
		return nil, err
	}
	m.clock.Go(m.expireKeys)
	return m, nil
}

func (m *miniRedis) expireKeys() {
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-m.stop:
			return
		case now := <-ticker.C:
			m.server.FastForward(now.Sub(last))
			last = now
		}
	}
}

func (m *miniRedis) close() {
	close(m.stop)
	m.clock.Wait()
	m.server.Close()
}
