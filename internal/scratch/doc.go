// Package scratch provides throwaway Postgres and Redis servers for tests,
// demos and benchmarks.
//
// [NewDatabase] and [NewKeyspace] give isolated storage wherever it is
// cheapest. [StartPostgres] and [StartRedis] give a whole server that the
// caller may stop, kill and restart; they ignore the environment's servers.
//
// Servers listen on 127.0.0.1 behind a random password. A watchdog process
// stops them and removes their files however the calling process ends.
package scratch
