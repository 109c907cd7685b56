package pg

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Refused reports whether a working server rejected the statement or the login,
// as opposed to being unreachable, overloaded, read-only or shutting down.
func Refused(err error) bool {
	if errors.Is(err, pgx.ErrTxCommitRollback) {
		return true
	}
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || len(pgErr.Code) != 5 {
		return false
	}
	switch pgErr.Code[:2] {
	case "08", "25", "53", "57", "58":
		return false
	default:
		return true
	}
}

// Contended reports whether a statement lost to another transaction.
func Contended(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(pgErr.Code, "40") || pgErr.Code == "55P03")
}

// Forbidden reports whether the role lacks a privilege.
func Forbidden(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == "42501"
}
