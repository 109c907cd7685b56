package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

func (s *session) examineRedis(ctx context.Context) finding {
	url := s.getenv("REDIS_URL")
	if url == "" {
		return finding{"redis", severitySkipped, "REDIS_URL is not set", "if the workers run tasks or send events, set it to theirs to check the eviction policy"}
	}
	options, err := redis.ParseURL(url)
	if err != nil {
		// The error would quote the URL, password included.
		return finding{"redis", severityProblem, "REDIS_URL is not a valid URL", "write it as redis://:password@host:6379/0, with the password percent-encoded"}
	}
	options.ContextTimeoutEnabled, options.MaxRetries = true, -1
	client := redis.NewClient(options)
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, s.connectTimeout)
	defer cancel()
	if err := client.Ping(ctx).Err(); err != nil {
		return finding{"redis", severityProblem, "cannot use Redis: " + connectionFault(url, err),
			"check REDIS_URL and that Redis is up; until then payments are credited, and tasks and events wait in Postgres"}
	}

	// Hosted Redis often forbids CONFIG GET, and seldom INFO.
	memory := client.InfoMap(ctx, "memory")
	// A figure that it does not tell is zero.
	used, _ := strconv.ParseInt(memory.Item("Memory", "used_memory"), 10, 64)
	limit, _ := strconv.ParseInt(memory.Item("Memory", "maxmemory"), 10, 64)
	switch policy := memory.Item("Memory", "maxmemory_policy"); policy {
	case "noeviction":
		if limit > 0 && used >= limit-limit/100 {
			return finding{"redis", severityProblem, fmt.Sprintf("Redis is full: it uses %d bytes of %d", used, limit),
				"raise its maxmemory, or free some; until then tasks and events wait in Postgres"}
		}
		return finding{"redis", severityOK, "maxmemory-policy is noeviction", ""}
	case "":
		return finding{"redis", severityWarning, "Redis does not tell its eviction policy", "check with its host that maxmemory-policy is noeviction"}
	default:
		return finding{"redis", severityWarning, "maxmemory-policy is " + policy + ": when memory is short, queued tasks are evicted and so delayed",
			"set maxmemory-policy to noeviction, or give the workers a Redis that is not a cache"}
	}
}
