// Package orangemoney adapts Orange Money, whose APIs differ by country.
// [Sonatel] is the API of Senegal, and [WebPay] is the Web Payment API of
// several other countries.
//
// It was built from published sources and has not yet been run against a live
// account.
package orangemoney
