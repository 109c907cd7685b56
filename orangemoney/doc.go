// Package orangemoney adapts Orange Money, whose APIs differ by country.
// [Sonatel] is the API of Senegal.
//
// It was built from published sources and has not yet been run against a live
// account.
package orangemoney
