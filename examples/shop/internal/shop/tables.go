package shop

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// The script runs as one transaction. It takes a lock because CREATE TABLE IF NOT
// EXISTS fails when two processes run it at once.
//
// Credits and refunds have no unique constraint, on purpose: a double must show.
const tables = `
SELECT pg_advisory_xact_lock(hashtext('shop tables'));
CREATE TABLE IF NOT EXISTS public.shop_orders (
    reference text PRIMARY KEY,
    amount    bigint NOT NULL,
    currency  text NOT NULL
);
CREATE TABLE IF NOT EXISTS public.shop_credits (
    account        text NOT NULL,
    transaction_id text NOT NULL,
    reference      text NOT NULL,
    amount         bigint NOT NULL
);
CREATE TABLE IF NOT EXISTS public.shop_refunds (LIKE public.shop_credits)`

// createTables tries until Postgres answers.
func createTables(ctx context.Context, db *sql.DB) error {
	for {
		_, err := db.ExecContext(ctx, tables)
		if err == nil {
			return nil
		}
		// Waiting does not cure class 42, such as a missing privilege.
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, "42") {
			return fmt.Errorf("create the shop's tables: %w", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
			slog.Warn("cannot create the shop's tables; trying again", "error", err)
		}
	}
}
