package console

import (
	"regexp"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// mistakes are the refusals that people run into, as the SDK writes them. Each has a
// message in the catalogue, whose values are the pattern's groups.
var mistakes = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{"not_text", regexp.MustCompile(`contains a NUL byte|is not valid UTF-8`)},
	{"too_long", regexp.MustCompile(`is longer than ([0-9]+) characters`)},
	{"other_order", regexp.MustCompile(`(?:belongs to|was declared for) order "(.*)"$`)},
	{"on_record", regexp.MustCompile(`transaction (.*) is on record already`)},
	{"on_record", regexp.MustCompile(`has the receipt of transaction "(.*)", so`)},
	{"no_order", regexp.MustCompile(`has no order: assign it`)},
	{"webhook_gone", regexp.MustCompile(`the webhook was not kept`)},
	{"future", regexp.MustCompile(`Reconciliation\.From is in the future`)},
	{"no_ledger", regexp.MustCompile(`has no ledger to read`)},

	{"link_total", regexp.MustCompile(`must be the order's total, (.*), since`)},
	{"unpayable", regexp.MustCompile(`cannot be paid through any account`)},

	{"no_refund_call", regexp.MustCompile(`has no refund call`)},
	{"refund_exceeds", regexp.MustCompile(`: ([0-9.]+ [A-Z]{3}) is asked, and ([0-9.]+ [A-Z]{3}) is left$`)},
	{"all_refunded", regexp.MustCompile(`nothing is left of it$|all of it has gone back already$`)},
	{"part_refunded", regexp.MustCompile(`refunds only whole payments; pay the other (.*) another way`)},
	{"refund_under_way", regexp.MustCompile(`a refund of all of it is under way`)},
	{"amount_to_come", regexp.MustCompile(`its amount is not known yet`)},

	{"empty_file", regexp.MustCompile(`the file is empty`)},
	{"file_format", regexp.MustCompile(`the file is (?:a PDF|a web page|a zip archive|not a workbook)`)},
	{"file_password", regexp.MustCompile(`the workbook has a password`)},
	{"file_damaged", regexp.MustCompile(`download it again$`)},
	{"file_lacks", regexp.MustCompile(`but lacks \[?(".*")\]?: export`)},
	{"file_layout", regexp.MustCompile(`(?:its|the file's) columns with --columns`)},
	{"file_columns", regexp.MustCompile(`write the columns on one line|write a key, then =|the key must be one of`)},
	{"file_dates", regexp.MustCompile(`row ([0-9]+).* with --dates`)},
	{"file_currency", regexp.MustCompile(`nor --currency names a currency`)},
}

// goName is an argument's path, such as "Release.Amount", at the start of a refusal.
var goName = regexp.MustCompile(`^[A-Z][A-Za-z]+(?:\.[A-Z][A-Za-z]+)+ `)

// refusalOf says an ordinary mistake in the reader's language. Any other refusal stays in
// the SDK's words, less the names that only Go or the command line knows.
func (l locale) refusalOf(cause string) detail {
	for _, m := range mistakes {
		if groups := m.pattern.FindStringSubmatch(cause); groups != nil {
			return detail{Text: l.say("mistake."+m.name, groups[1:]...)}
		}
	}
	cause = goName.ReplaceAllString(strings.TrimPrefix(cause, sdk.ErrInvalid.Error()+": "), "a value ")
	field := func(name string) string { return "“" + l.say("field."+name) + "”" }
	return detail{Cause: strings.NewReplacer("--columns", field("columns"), "--dates", field("dates"), "--currency", field("currency")).Replace(cause)}
}
