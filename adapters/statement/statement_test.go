package statement

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/cinetpay"
	"github.com/payonce/payonce/orangemoney"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave"
)

var known = Options{Layouts: slices.Concat(wave.StatementLayouts(), orangemoney.StatementLayouts(), cinetpay.StatementLayouts())}

const (
	waveHeader = "Horodatage|Identifiant de transaction|Type de transaction|Montant net|Montant brut|Frais|Devise|" +
		"Nom de contrepartie|Numéro de téléphone de contrepartie|Référence client|Identifiant de session API\n"
	waveSale = "2026-03-24 18:05:00|T_SALE|api_checkout|#11880|#12000|#120|XOF|Aïda Sène|#221770000042|CMD-8|cos-8\n"
	waveRest = `2026-03-24 18:10:00|T_QR|merchant_payment|#594|#600|#6|XOF||||
2026-03-25 08:00:00|T_SALE|api_checkout_refund|#-11880|#-12000|#-120|XOF|||CMD-8|cos-8
2026-03-25 09:00:00|T_BANK|merchant_sweep|#-500|#-500|#0|XOF||||
2026-03-25 10:00:00|T_ODD||#70|#70||XOF||||
`
	waveFile = waveHeader + waveSale + waveRest
)

var waveRows = []string{
	"T_SALE payment in succeeded 12000 XOF fee 120 at 03-24 18:05 cos-8 CMD-8 Aïda Sène +221770000042",
	"T_QR payment in succeeded 600 XOF fee 6 at 03-24 18:10 T_QR",
	"T_SALE refund out succeeded 12000 XOF fee 120 at 03-25 08:00 cos-8 CMD-8",
	"T_BANK other out succeeded 500 XOF fee 0 at 03-25 09:00",
	"T_ODD unknown in succeeded 70 XOF fee ? at 03-25 10:00",
}

func describe(row paytype.LedgerRow) string {
	way, fee := "in", "?"
	if row.Outgoing {
		way = "out"
	}
	if row.Fee != nil {
		fee = fmt.Sprint(*row.Fee)
	}
	return strings.Join(strings.Fields(fmt.Sprintln(row.ID, row.Kind, way, row.Status, row.Gross.Minor, row.Gross.Currency, "fee", fee,
		"at", row.At.Format("01-02 15:04"), row.TransactionID, row.Reference, row.Payer.Name, row.Payer.Phone)), " ")
}

func rowsIn(content []byte, options Options) (rows []paytype.LedgerRow, err error) {
	f, err := newFile(options)
	if err == nil {
		err = f.recognise(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
	}
	if err != nil {
		return nil, err
	}
	for row, err := range f.Rows() {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func requireRows(t *testing.T, want []string, content []byte, options Options) {
	t.Helper()
	rows, err := rowsIn(content, options)
	require.NoError(t, err)
	var got []string
	for _, row := range rows {
		got = append(got, describe(row))
	}
	require.Equal(t, want, got)
}

func requireInEveryFormat(t *testing.T, want []string, text string, options Options) {
	t.Helper()
	s := sheetOf(text)
	for format, content := range map[string][]byte{"csv": s.csv(','), "semicolons": s.csv(';'), "tabs": s.csv('\t'), "xlsx": s.xlsx(), "xls": s.xls()} {
		t.Run(format, func(t *testing.T) { requireRows(t, want, content, options) })
	}
}

func waveWith(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(waveFile) }

func TestAFileSavedAgainReadsTheSame(t *testing.T) {
	for name, text := range map[string]string{
		"clean":             waveFile,
		"title":             "Relevé de mars\n|\nExporté le|01/04/2026\n" + waveFile,
		"repeated header":   waveHeader + waveSale + "||\n" + waveHeader + waveRest,
		"totals":            waveFile + "\nTotal|||#164|#170|#6\n",
		"grouped amounts":   waveWith("#12000", "12\u202f000", "#-12000", "(12.000)", "#600", "600,00 FCFA"),
		"day first":         waveWith("2026-03-24", "24/03/2026", "2026-03-25", "25/03/26"),
		"spreadsheet dates": waveWith("2026-03-24 18:05:00", "#46105.753472222", "2026-03-25 09:00:00", "#46106.375"),
		"named months":      waveWith("2026-03-24 18:05:00", "Mar 24  2026  06:05:00 PM", "2026-03-25 08:00:00", "25 mars 2026 à 09h00 +01:00"),
		"garbled accents":   waveWith("é", "Ã©", "è", "Ã¨", "ï", "Ã¯"),
		"shouted header":    strings.ToUpper(waveHeader) + waveSale + waveRest,
		"grouped phone":     waveWith("#221770000042", "221 770 000 042"),
		"guarded ids":       waveWith("T_QR", `="T_QR"`, "T_BANK", "'T_BANK "),
	} {
		t.Run(name, func(t *testing.T) { requireInEveryFormat(t, waveRows, text, known) })
	}
}

func TestEncodingsAndLineEnds(t *testing.T) {
	clean := sheetOf(waveFile).csv(';')
	windows, err := charmap.Windows1252.NewEncoder().Bytes(clean)
	require.NoError(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)
	require.NoError(t, err)
	for name, content := range map[string][]byte{
		"Windows-1252": windows, "UTF-16": wide, "byte-order mark": append([]byte("\uFEFF"), clean...), "no last line end": bytes.TrimSpace(clean),
		"CRLF": bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n")), "CR": bytes.ReplaceAll(clean, []byte("\n"), []byte("\r")),
	} {
		t.Run(name, func(t *testing.T) { requireRows(t, waveRows, content, known) })
	}
}

func TestEveryLayout(t *testing.T) {
	const orangeHeader = "N°|Date|Heure|Référence|Service|Statut|N° de Compte|N° de Compte|Débit|Crédit|Sous-réseau\n"
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"wave-b": {
			"Horodatage|Identifiant de transaction|Type de transaction|Montant net|Montant brut|Frais|Devise|Nom de contrepartie|Numéro de téléphone de contrepartie\n" +
				"2026-03-24 18:05:00|T_SALE|api_checkout|#11880|#12000|#120|XOF||",
			[]string{"T_SALE payment in succeeded 12000 XOF fee 120 at 03-24 18:05"},
		},
		"wave-c": {waveWith("Montant net|Montant brut", "Montant|Solde"), waveRows},
		"wave-d": {
			"timestamp|transaction_id|transaction_type|amount|fee|currency|counterparty_mobile|client_reference|checkout_api_session_id\n" +
				"Mar 4  2026  12:05:00 AM|pt-1|api_payout|#-1010|#10|XOF||PAY-1|",
			[]string{"pt-1 other out succeeded 1000 XOF fee 10 at 03-04 00:05"},
		},
		"orange-cm": {
			"Relevé de vos opérations\n||||||||Montant (XAF)\n" + orangeHeader + "Solde initial|||||||||#40000\n" +
				"#1|04/03/2026|18:05:00|MP260304.1805.B1|Merchant Payment|Succès|699|677000042||#12000|#0\n.\n" + orangeHeader +
				"#2|04/03/2026|18:06:00|MP260304.1806.B2|Merchant Payment|Echec|699|677000042||#900|#0\n" +
				"#3|04/03/2026|19:00:00|CO260304.1900.B3|Cash Out|Succès|699||#5000||\nTotal activités||||||||#5000|#12000",
			[]string{
				"MP260304.1805.B1 payment in succeeded 12000 XAF fee 0 at 03-04 18:05 677000042",
				"MP260304.1806.B2 payment in failed 900 XAF fee 0 at 03-04 18:06 677000042",
				"CO260304.1900.B3 other out succeeded 5000 XAF fee ? at 03-04 19:00",
			},
		},
		"orange-bf": {
			"TRANSFER_DATE|TRANSFER_STATUS|TRANSFER_ID|ORDER_ID|MSISDN|TRANSFER_AMOUNT|CREDIT|DEBIT|FEES\n" +
				"2026-03-24 18:05:00|TS|MP260324.1805.C1|CMD-8||#12000|#12000|#0|#120",
			[]string{"MP260324.1805.C1 payment in succeeded 12000 fee 120 at 03-24 18:05 CMD-8"},
		},
		"cinetpay-v2": {
			"Statut|ID transaction|Date Creation|Montant Payé|Commission|ID Operator\nACCEPTED|CMD-8|2026-03-24 18:05:00|#12000|#360|OP1\nREFUSED|CMD-9|2026-03-24 18:06:00|#50||",
			[]string{"CMD-8 payment in succeeded 12000 fee 360 at 03-24 18:05 CMD-8", "CMD-9 payment in failed 50 fee ? at 03-24 18:06 CMD-9"},
		},
	} {
		t.Run(name, func(t *testing.T) { requireInEveryFormat(t, c.want, c.text, known) })
	}
}

func TestColumnsMapAnUnknownLayout(t *testing.T) {
	const text = "Jeton|Quand|Prix, TTC|Etat\nabc|03/04/2026 01:30|12,50|OK\ndef|03/04/2026 02:00|3,00|Annulé"
	_, err := rowsIn(sheetOf(text).csv(';'), known)
	require.ErrorContains(t, err, "--columns")

	own, err := ParseColumns(`id=Jeton,transaction=Jeton,time=Quand,"gross=Prix, TTC",status=Etat,paid=OK,failed=Echec|Annulé`)
	require.NoError(t, err)
	options := Options{Layouts: []layout.Layout{own}, Currency: "eur", Location: time.FixedZone("", 3600), DateOrder: MonthFirst}
	requireInEveryFormat(t, []string{
		"abc payment in succeeded 1250 EUR fee ? at 03-04 00:30 abc", "def payment in failed 300 EUR fee ? at 03-04 01:00 def",
	}, text, options)

	for spec, cause := range map[string]string{
		"id=A,time=B": "amount", "id=A,time=B,net=C": "needs fee", "id=A,time=B,gross=C,status=D": "go together", "id=A,colour=B": "colour",
	} {
		_, err := ParseColumns(spec)
		assert.ErrorContains(t, err, cause)
	}
}

func TestDoubtNamesItsRowAndColumn(t *testing.T) {
	for name, c := range map[string]struct {
		text          string
		row           int
		column, cause string
	}{
		"rounded id":      {waveWith("T_QR", "2.60324E+17"), 3, "Identifiant de transaction", "rounded"},
		"id as a number":  {waveWith("T_QR", "#260324180500120000000"), 3, "Identifiant de transaction", "rounded"},
		"no id":           {waveWith("T_BANK", ""), 5, "Identifiant de transaction", "missing"},
		"either date":     {waveWith("2026-03-24", "03/04/2026", "2026-03-25", "03/05/2026"), 2, "Horodatage", "--dates"},
		"month first":     {waveWith("2026-03-25", "03/25/2026"), 4, "Horodatage", "--dates"},
		"no such day":     {waveWith("2026-03-25", "2026-02-30"), 4, "Horodatage", "not a date"},
		"two kinds of .":  {waveWith("#11880", "11.880", "#600", "600.00"), 3, "Montant brut", "one format"},
		"part of a franc": {waveWith("#600", "#600.5"), 3, "Montant brut", "600.5"},
		"rounded amount":  {waveWith("#12000", "1.2E+04"), 2, "Montant brut", "rounded"},
		"no amount":       {waveWith("#600", ""), 3, "Montant brut", "missing"},
		"other currency":  {waveWith("#600", "600 EUR"), 3, "Montant brut", "XOF"},
	} {
		s := sheetOf(c.text)
		for _, content := range [][]byte{bytes.ReplaceAll(s.csv(','), []byte("\n"), []byte("\r\n")), s.xlsx(), s.xls()} {
			_, err := rowsIn(content, known)
			var place *Error
			require.ErrorAs(t, err, &place, name)
			assert.Equal(t, fmt.Sprint(c.row, " ", c.column), fmt.Sprint(place.Row, " ", place.Column), name)
			assert.ErrorContains(t, err, c.cause, name)
		}
	}
}

func TestFiguresThatCannotAllBeTrueAreRefused(t *testing.T) {
	for figures, column := range map[string]string{
		"#2475|#2500|#0": "Montant net", "#2600|#2500|": "Montant net", "|#2500|#9999999": "Frais", "#2475|#2500|#25": "", "#2475|#2500|": "",
	} {
		_, err := rowsIn(sheetOf(waveHeader+strings.Replace(waveSale, "#11880|#12000|#120", figures, 1)).csv(','), known)
		if column == "" {
			assert.NoError(t, err, figures)
		} else {
			assert.ErrorContains(t, err, fmt.Sprintf("row 2, column %q", column), figures)
		}
	}
}

func TestWhatIsNoStatementSaysSo(t *testing.T) {
	s := sheetOf(waveFile)
	cut, stream := s.xlsxParts(), s.biff()
	cut["xl/sheet.xml"], _, _ = strings.Cut(cut["xl/sheet.xml"], `<row r="4">`)
	for cause, content := range map[string][]byte{
		"empty":                  nil,
		"PDF":                    []byte("%PDF-1.7"),
		"web page":               []byte("\n<html><table>"),
		"not an .xlsx":           zipOf(map[string]string{"a.csv": "x"}),
		"XML syntax":             zipOf(cut),
		"damaged (unexpected":    compound("Workbook", slices.Concat(stream[:len(stream)-4], []byte{3, 2, 0xFF, 0xFF})),
		"password":               compound("EncryptedPackage", nil),
		"Excel 97":               compound("WordDocument", nil),
		"middle of this row":     sheetOf(waveFile).csv(',')[:len(sheetOf(waveFile).csv(','))-5],
		"more cells":             []byte(strings.ReplaceAll(waveWith("#", "", "Aïda Sène", "Sène|Aïda"), "|", ",")),
		`lacks ["Montant brut"]`: sheetOf(waveWith("Montant brut", "Brut")).csv(','),
	} {
		_, err := rowsIn(content, known)
		assert.ErrorContains(t, err, cause)
	}
}

func TestOpenReadsAFileMoreThanOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "misnamed.csv")
	require.NoError(t, os.WriteFile(path, sheetOf(waveFile).xls(), 0o600))
	f, err := Open(path, known)
	require.NoError(t, err)
	defer f.Close()
	require.Equal(t, "wave-a", f.Layout())
	for range 2 {
		for row, err := range f.Rows() {
			require.NoError(t, err)
			require.Equal(t, waveRows[0], describe(row))
			break
		}
	}
	_, err = Open(t.TempDir(), known)
	require.ErrorContains(t, err, "not a regular file")
}

func TestOver200MBIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large.csv")
	require.NoError(t, os.WriteFile(path, sheetOf(waveFile).csv(','), 0o600))
	require.NoError(t, os.Truncate(path, maxSize+1))
	_, err := Open(path, known)
	require.ErrorIs(t, err, errTooLarge)

	// Two parts that are too large only together, and that could not be unzipped.
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	for _, name := range []string{"xl/workbook.xml", "xl/sheet.xml"} {
		_, err := archive.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: maxSize/2 + 1})
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	_, err = rowsIn(bomb.Bytes(), known)
	require.ErrorIs(t, err, errTooLarge)
	require.ErrorContains(t, err, "unzipped")
}
