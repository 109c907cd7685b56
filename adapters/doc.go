// Package adapters is the kit for writing an [paytype.Provider].
//
//   - Authenticate a webhook with [SignatureVerifier], [BodySignatureVerifier]
//     or [SecretMatches].
//   - Read it with [DecodeJSON] and [Value].
//   - Hide its secrets from the audit log with [Masker].
//   - Call the status API with [Client], and keep its login in a [TokenCache].
//   - Check the adapter's settings with [ValidateConfig].
//
// The errors of this package already follow the contract of [paytype.Provider], so
// an adapter returns them as they are.
package adapters
