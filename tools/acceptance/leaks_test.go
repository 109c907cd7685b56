package acceptance_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
)

// fragment is the shortest part of a secret that counts as a leak.
const fragment = 16

// secrets recognises parts of secrets: plain, in hex or in base64.
type secrets struct {
	mu    sync.Mutex
	names map[string]string // by fragment
}

func (s *secrets) add(name, secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil {
		s.names = make(map[string]string)
	}
	spellings := []string{secret, hex.EncodeToString([]byte(secret))}
	for offset := range min(3, len(secret)) {
		spellings = append(spellings, base64.RawStdEncoding.EncodeToString([]byte(secret[offset:])))
	}
	for _, spelling := range spellings {
		for i := 0; i+fragment <= len(spelling); i++ {
			s.names[spelling[i:i+fragment]] = name
		}
	}
}

// known returns the names of the secrets.
func (s *secrets) known() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Compact(slices.Sorted(maps.Values(s.names)))
}

// leaks returns "secret in place" for each secret that a place's text holds.
func (s *secrets) leaks(places map[string]string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := make(map[string]bool)
	for place, text := range places {
		for i := 0; i+fragment <= len(text); i++ {
			if name, ok := s.names[text[i:i+fragment]]; ok {
				found[name+" in "+place] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// logBuffer is safe to read while loggers write to it.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// dump returns the content of every column of every table, with bytea decoded.
func (s *shop) dump() map[string]string {
	s.t.Helper()
	columns := make(map[string]string)
	for _, table := range s.column(`
		SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')`) {
		for _, name := range s.column(fmt.Sprintf(`
			SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = '%s'::regclass AND attnum > 0 AND NOT attisdropped`, table)) {
			// The driver hands bytea over as the bytes themselves.
			columns[table+"."+name] = strings.Join(s.column(fmt.Sprintf(`SELECT %s FROM %s WHERE %[1]s IS NOT NULL`, name, table)), "\n")
		}
	}
	require.Contains(s.t, columns, "payonce.audit_log.body")
	return columns
}
