package rules

import (
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// CheckoutsFail tells an account that turns every buyer away from one buyer's bad
// luck, given its failures since its last success and the verdict and age of the latest.
func CheckoutsFail(latest paytype.Verdict, inARow int, age time.Duration) bool {
	// Time ends an outage, but mends no key.
	return latest == paytype.VerdictCredentialsRefused || (inARow >= 3 && age < time.Hour)
}
