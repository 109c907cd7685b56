// Package live has the one test that moves real money. It runs only with the build
// tag "live" and an account's keys, and reports which of the adapter's assumptions
// held. docs/testing.md describes it.
package live
