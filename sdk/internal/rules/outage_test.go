package rules

import (
	"testing"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestFailingCheckoutsAreToldFromBadLuck(t *testing.T) {
	check(t, []row[bool]{
		{"refused keys, once and long ago", CheckoutsFail(paytype.VerdictCredentialsRefused, 1, 100*time.Hour), true},
		{"two timeouts", CheckoutsFail(paytype.VerdictUnavailable, 2, 0), false},
		{"three refusals", CheckoutsFail(paytype.VerdictRefused, 3, time.Hour-1), true},
		{"an outage of an hour ago", CheckoutsFail(paytype.VerdictUnavailable, 50, time.Hour), false},
	})
}
