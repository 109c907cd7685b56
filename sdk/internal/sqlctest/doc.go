// Package sqlctest is an app's data layer as sqlc generates it, for the tests of Tx.Pgx.
package sqlctest

import _ "embed" // for Schema

//go:generate go run github.com/sqlc-dev/sqlc/cmd/sqlc@v1.31.1 generate

// Schema creates the app's tables.
//
//go:embed schema.sql
var Schema string

// Buyer is stored as jsonb.
type Buyer struct {
	Name   string   `json:"name"`
	Phones []string `json:"phones"`
}
