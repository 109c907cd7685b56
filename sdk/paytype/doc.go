// Package paytype holds the types that the SDK and its adapters share: money, a
// webhook as plain data, the [Provider] interfaces, states and errors.
//
// An adapter imports this package and not sdk, so that it compiles no database
// or queue. An app need not import it: sdk has an alias for every name it uses.
package paytype
