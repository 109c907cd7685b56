package rules

import (
	"testing"
	"time"
)

func TestAWrongSecretIsToldFromForgeries(t *testing.T) {
	quiet := noon.Add(-15 * time.Minute)
	check(t, []row[bool]{
		{"20 in a row", RefusalRun{Refused: 20, PreviousRun: 9, LastAuthenticAt: noon}.WrongSecret(noon), true},
		{"one, about a payment that proved real", RefusalRun{Refused: 1, Missed: 1, Proven: 1, LastAuthenticAt: noon}.WrongSecret(noon), true},
		{"19 in a row", RefusalRun{Refused: 19}.WrongSecret(noon), false},
		{"only twice the last run", RefusalRun{Refused: 20, PreviousRun: 10}.WrongSecret(noon), false},
		{"5 after 15 minutes, one of them ours", RefusalRun{Refused: 5, Missed: 1, LastAuthenticAt: quiet}.WrongSecret(noon), true},
		{"the same, but sooner", RefusalRun{Refused: 5, Missed: 1, LastAuthenticAt: quiet.Add(1)}.WrongSecret(noon), false},
		{"the same, but 4", RefusalRun{Refused: 4, Missed: 1, LastAuthenticAt: quiet}.WrongSecret(noon), false},
		{"5 name a payment, and none was authentic all day", RefusalRun{Refused: 5, Named: 5}.WrongSecret(noon), true},
		{"the same, but one was", RefusalRun{Refused: 5, Named: 5, LastAuthenticAt: quiet}.WrongSecret(noon), false},
		{"only 4 name a payment", RefusalRun{Refused: 5, Named: 4}.WrongSecret(noon), false},
	})
}
