package statement

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/layout"
)

// maxAllocated bounds all that reading a small file allocates, freed or not, and so its peak.
const maxAllocated = 150 << 20

// allocatedBy counts the whole process, so no test of this package may be parallel.
func allocatedBy(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// ballast does not compress, so it raises what a workbook may unzip to.
func ballast(size int) string {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return string(noise)
}

func TestASmallFileCannotTakeMuchMemory(t *testing.T) {
	with := func(changes map[string]string) []byte {
		parts := sheetOf(waveFile).xlsxParts()
		maps.Copy(parts, changes)
		return zipOf(parts)
	}
	const rels, texts = "xl/_rels/workbook.xml.rels", `<Relationship Id="t" Type="x/sharedStrings" Target="texts.xml"/>`
	manyParts, longText := map[string]string{}, "<sst><si><t>"+strings.Repeat("x", 30_000)+"</t></si></sst>"
	for i := range 4000 {
		manyParts[fmt.Sprint("part", i)] = ""
	}
	for name, content := range map[string][]byte{
		"texts listed many times": with(map[string]string{rels: "<r>" + strings.Repeat(texts, 2000) + "</r>", "xl/texts.xml": "<sst>" + strings.Repeat("<si/>", 100_000) + "</sst>"}),
		"a sheet listed many times": with(map[string]string{
			"xl/workbook.xml": "<w>" + strings.Repeat(`<sheet name="a" id="one"/>`, 2000) + "</w>",
		}),
		"unzips a thousandfold": with(map[string]string{"xl/texts.xml": strings.Repeat("<si/>", 4_000_000)}),
		"one endless text":      with(map[string]string{"noise": ballast(200_000), "xl/texts.xml": "<si><t>" + strings.Repeat("x", 15<<20)}),
		"endless attributes":    with(map[string]string{"xl/sheet.xml": "<c" + strings.Repeat(` a=""`, 700_000) + "/>"}),
		"endless nesting":       with(map[string]string{"xl/sheet.xml": strings.Repeat("<a>", 1_000_000)}),
		"one text in every cell": with(map[string]string{
			"xl/texts.xml": longText, "xl/sheet.xml": "<s>" + strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 100_000) + "</s>",
		}),
		"many parts":    with(manyParts),
		"a vast amount": sheetOf(waveWith("#12000", "#9000000000000000000")).csv(','),
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			require.Less(t, allocatedBy(func() { _, err = rowsIn(content, known) }), uint64(maxAllocated))
			require.Regexp(t, "more than a statement of its size|listed twice|more than any wallet", err)
		})
	}
}

func TestWhatFeedsNoFigureStopsNoFile(t *testing.T) {
	const file = `||||||||Montant (XAF)
N°|Date|Heure|Référence|Service|Statut|N° de Compte|N° de Compte|Débit|Crédit|Compte: 699|Sous-réseau
|||Transactions réussies|Wallet Normal||699|Solde initial||#40000||
#1|24/03/2026|18:05:00|MP260324.1805.B1|Merchant Payment|Succès|699|655||#12000|#0|#-120
#2|hier|--|MP260324.1806.B2|Merchant Payment|Echec|699|655||N/A||
#3|24/03/2026|18:07:00|CO260324.1807.B3|Cash Out|Succès|699|655|#500||#0|n/a
Total|||Transactions réussies|Wallet Normal||699|Total activités||#12000||`
	requireInEveryFormat(t, []string{
		"MP260324.1805.B1 payment in succeeded 12000 XAF fee 120 at 03-24 18:05 655", "CO260324.1807.B3 other out succeeded 500 XAF fee ? at 03-24 18:07 655",
	}, file, known)

	own, err := ParseColumns("id=Id,time=Date,gross=Montant,name=Nom")
	require.NoError(t, err)
	_, err = rowsIn([]byte("Id,Date,Montant,Nom\nABC,,500,Total Sénégal\n"), Options{Layouts: []layout.Layout{own}})
	require.ErrorContains(t, err, "the date is missing", "a payer's name makes no total row")
}
