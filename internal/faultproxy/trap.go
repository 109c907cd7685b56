package faultproxy

import (
	"bytes"
	"slices"
)

// maxPattern is how far a match may reach back into earlier reads.
const maxPattern = 1024

type trap struct {
	pattern []byte // in lower case
	fired   chan struct{}

	// next, if set, is the trap that this one lays, on the connection that springs it.
	next *trap

	// only, if set, is the one connection that can spring it.
	only *link
}

// LoseReply waits for a client to send pattern (up to 1,024 bytes, in any ASCII
// case), forwards that request, and cuts the connection in place of the
// server's answer. The channel is closed once that has happened. Each call
// loses one reply; other connections carry on.
//
// The first bytes of the answer trigger the cut, so the pattern must belong to
// the request that does the work, not to one that prepares it. For a Postgres
// commit use "commit\x00": plain "commit" is also in "read committed".
func (p *Proxy) LoseReply(pattern string) <-chan struct{} {
	t := &trap{pattern: appendLower(nil, []byte(pattern)), fired: make(chan struct{})}
	p.arm(t)
	return t.fired
}

// LoseReplyAfter is [Proxy.LoseReply] for the first connection to send marker, from
// its next request on. If that connection ends first, nothing is lost.
func (p *Proxy) LoseReplyAfter(marker, pattern string) <-chan struct{} {
	t := &trap{pattern: appendLower(nil, []byte(pattern)), fired: make(chan struct{})}
	p.arm(&trap{pattern: appendLower(nil, []byte(marker)), next: t})
	return t.fired
}

func (p *Proxy) arm(t *trap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = append(p.traps, t)
}

// spring takes the first trap whose pattern ends within chunk, if any. The
// bytes that came just before chunk are in earlier.
func (p *Proxy) spring(l *link, earlier, chunk []byte) *trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = slices.DeleteFunc(p.traps, func(t *trap) bool { return t.only != nil && t.only.ctx.Err() != nil })
	for i, t := range p.traps {
		if t.only != nil && t.only != l {
			continue
		}
		overlap := min(len(earlier), max(len(t.pattern)-1, 0))
		window := appendLower(appendLower(nil, earlier[len(earlier)-overlap:]), chunk)
		if !bytes.Contains(window, t.pattern) {
			continue
		}
		if t.next != nil {
			t.next.only, p.traps[i] = l, t.next
			continue
		}
		p.traps = slices.Delete(p.traps, i, i+1)
		return t
	}
	return nil
}

// appendLower folds ASCII only: bytes.ToLower would rewrite binary data.
func appendLower(dst, src []byte) []byte {
	for _, b := range src {
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		dst = append(dst, b)
	}
	return dst
}
