package browser

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/chromedp/chromedp"
)

//go:embed layout.js
var layoutScript string

// LayoutFaults shows the page at a width and lists what is wrong with it: a sideways
// scroll, text that leaves its box or breaks inside a word, and anything to tap that
// is smaller than smallestTarget pixels.
func (b Tab) LayoutFaults(width int64, smallestTarget int) []string {
	b.t.Helper()
	b.Do(chromedp.EmulateViewport(width, 740))
	faults := Evaluate[string](b, fmt.Sprintf("(%s)(%d)", layoutScript, smallestTarget))
	return strings.FieldsFunc(faults, func(r rune) bool { return r == '\n' })
}
