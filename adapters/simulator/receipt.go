package simulator

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Serial numbers are six digits of base 36, of which the first is a letter.
const (
	firstSerial = 10 * 36 * 36 * 36 * 36 * 36
	serials     = 26 * 36 * 36 * 36 * 36 * 36
)

// The SDK takes two payments with one receipt for the same money, and six random
// characters would soon repeat. So all simulators count on from one random start.
var (
	serialStart = rand.Int64N(serials)
	serialsUsed atomic.Int64
)

// OrangeReceipt returns a number in Orange Money's form, such as
// "MP260115.0930.A7K2Q9" for the prefix "MP". No two in a process are the same.
func OrangeReceipt(prefix string, at time.Time) string {
	serial := firstSerial + (serialStart+serialsUsed.Add(1))%serials
	return prefix + at.UTC().Format("060102.1504.") + strings.ToUpper(strconv.FormatInt(serial, 36))
}
