package statement

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/sdk/paytype"
)

// requireSound reads any content without a panic and in bounded memory, into an error or rows that can be stored.
func requireSound(t *testing.T, content []byte, options Options) {
	var rows []paytype.LedgerRow
	require.Less(t, allocatedBy(func() { rows, _ = rowsIn(content, options) }), uint64(maxAllocated+1000*len(content)))
	for _, row := range rows {
		require.NotEmpty(t, row.ID)
		require.True(t, utf8.ValidString(describe(row)), describe(row))
		require.NotContains(t, describe(row), "\x00")
		require.GreaterOrEqual(t, row.Gross.Minor, int64(0))
		require.LessOrEqual(t, row.Gross.Minor, int64(2*paytype.MaxLedgerAmount))
		require.True(t, row.Fee == nil || *row.Fee >= 0)
	}
}

func FuzzFile(f *testing.F) {
	s := sheetOf(waveFile)
	for _, content := range [][]byte{s.csv(','), s.csv(';'), s.xlsx(), s.xls()} {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) { requireSound(t, content, known) })
}

// The containers have checksums and tables that most changes break, so their content is fuzzed too.
func FuzzXLSRecords(f *testing.F) {
	f.Add(sheetOf(waveFile).biff())
	f.Fuzz(func(t *testing.T, stream []byte) {
		requireSound(t, compound("Workbook", stream[:min(len(stream), 60_000)]), known)
	})
}

func FuzzXLSXSheet(f *testing.F) {
	f.Add(sheetOf(waveFile).xlsxParts()["xl/sheet.xml"])
	f.Fuzz(func(t *testing.T, cells string) {
		parts := sheetOf(waveFile).xlsxParts()
		parts["xl/sheet.xml"] = cells
		requireSound(t, zipOf(parts), known)
	})
}

func FuzzXLSXParts(f *testing.F) {
	parts := sheetOf(waveFile).xlsxParts()
	f.Add(parts["xl/_rels/workbook.xml.rels"], parts["xl/workbook.xml"], parts["xl/texts.xml"])
	f.Fuzz(func(t *testing.T, relationships, workbook, texts string) {
		parts["xl/_rels/workbook.xml.rels"], parts["xl/workbook.xml"], parts["xl/texts.xml"] = relationships, workbook, texts
		requireSound(t, zipOf(parts), known)
	})
}

func FuzzCells(f *testing.F) {
	f.Add("id=A,time=B,net=C,fee=D", "T_1", "24/03/2026 6:05 PM +01", "(1 250,00 FCFA)", "12")
	f.Add("id=A,time=B,credit=C,debit=D", "260324180500120000", "46105.75", "", "1.250")
	f.Fuzz(func(t *testing.T, columns, a, b, c, d string) {
		if own, err := ParseColumns(columns); err == nil {
			requireSound(t, sheet{{"A", "B", "C", "D"}, {a, b, c, d}}.csv(','), Options{Layouts: []layout.Layout{own}})
		}
	})
}
