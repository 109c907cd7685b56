package statement

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
)

// A sheet is rows of cells. In a workbook, a cell that begins with # is that number.
type sheet [][]string

func sheetOf(text string) sheet {
	var rows sheet
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		rows = append(rows, strings.Split(line, "|"))
	}
	return rows
}

func number(cell string) (float64, bool) {
	digits, marked := strings.CutPrefix(cell, "#")
	n, err := strconv.ParseFloat(digits, 64)
	return n, marked && err == nil
}

func (s sheet) csv(separator rune) []byte {
	var out bytes.Buffer
	w := csv.NewWriter(&out)
	w.Comma = separator
	for _, row := range s {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.TrimPrefix(cell, "#")
		}
		_ = w.Write(cells)
	}
	w.Flush()
	return out.Bytes()
}

func zipOf(parts map[string]string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range parts {
		part, _ := archive.Create(name)
		_, _ = part.Write([]byte(content))
	}
	_ = archive.Close()
	return out.Bytes()
}

func (s sheet) xlsx() []byte { return zipOf(s.xlsxParts()) }

func (s sheet) xlsxParts() map[string]string {
	var cells, shared strings.Builder
	texts := 0
	for r, row := range s {
		fmt.Fprintf(&cells, `<row r="%d">`, r+1)
		for c, cell := range row {
			if n, ok := number(cell); ok {
				fmt.Fprintf(&cells, `<c r="%c%d"><v>%v</v></c>`, 'A'+c, r+1, n)
			} else if cell != "" {
				fmt.Fprintf(&cells, `<c r="%c%d" t="s"><v>%d</v></c>`, 'A'+c, r+1, texts)
				fmt.Fprintf(&shared, `<si><t>%s</t></si>`, html.EscapeString(cell))
				texts++
			}
		}
		cells.WriteString(`</row>`)
	}
	return map[string]string{
		"xl/workbook.xml": `<workbook xmlns:r="r"><sheets><sheet name="Janvier" r:id="one"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="one" Type="x/worksheet" Target="sheet.xml"/>` +
			`<Relationship Id="two" Type="x/sharedStrings" Target="/xl/texts.xml"/></Relationships>`,
		"xl/sheet.xml": `<worksheet><sheetData>` + cells.String() + `</sheetData></worksheet>`,
		"xl/texts.xml": `<sst>` + shared.String() + `</sst>`,
	}
}

func pack(fields ...any) []byte {
	var out []byte
	for _, field := range fields {
		out, _ = binary.Append(out, binary.LittleEndian, field)
	}
	return out
}

func biffRecord(kind uint16, fields ...any) []byte {
	data := pack(fields...)
	return pack(kind, uint16(len(data)), data)
}

// biff breaks each shared text over two records, as Excel does where one is full.
func (s sheet) biff() []byte {
	var cells, texts []byte
	var count uint32
	for r, row := range s {
		for c, cell := range row {
			place := [3]uint16{uint16(r), uint16(c)}
			switch n, ok := number(cell); {
			case ok && n == math.Trunc(n) && math.Abs(n) < 1<<29:
				cells = append(cells, biffRecord(recordRK, place, int32(n)<<2|2)...)
			case ok:
				cells = append(cells, biffRecord(recordNumber, place, n)...)
			case cell != "":
				units := utf16.Encode([]rune(cell))
				texts = append(texts, biffRecord(recordContinue, uint16(len(units)), uint8(1), units[:len(units)/2])...)
				texts = append(texts, biffRecord(recordContinue, uint8(1), units[len(units)/2:])...)
				cells, count = append(cells, biffRecord(recordLabelSST, place, count)...), count+1
			}
		}
	}
	begin, end := biffRecord(recordBOF, uint16(versionBIFF8), uint16(5)), biffRecord(recordEOF)
	globals := func(sheetAt int) []byte {
		return pack(begin, biffRecord(recordBoundSheet, uint32(sheetAt), []byte("\x00\x00\x07\x00Janvier")), biffRecord(recordSST, count, count), texts, end)
	}
	return pack(globals(len(globals(0))), begin, cells, end)
}

func (s sheet) xls() []byte { return compound("Workbook", s.biff()) }

// compound is a file of [MS-CFB] with one stream, of at most 63 KiB.
func compound(name string, stream []byte) []byte {
	const sector, none, last = 512, uint32(0xFFFFFFFF), uint32(0xFFFFFFFE)
	sectors := max(len(stream)/sector+1, 8) // a shorter stream would be stored elsewhere
	table := []uint32{0xFFFFFFFD, last}
	for i := 1; i < sectors; i++ {
		table = append(table, uint32(2+i))
	}
	table = append(table, last)
	entry := func(name string, kind uint8, child, start uint32, size int) []byte {
		var units [32]uint16
		copy(units[:], utf16.Encode([]rune(name)))
		return pack(units, uint16(2*len(name)+2), kind, uint8(1), none, none, child, [36]byte{}, start, uint64(size))
	}
	filled := func(data []byte, size int, with byte) []byte {
		return append(data, bytes.Repeat([]byte{with}, size-len(data))...)
	}
	header := pack([]byte(compoundSignature), [16]byte{}, []uint16{0x3E, 3, 0xFFFE, 9, 6, 0, 0, 0}, []uint32{0, 1, 1, 0, 4096, last, 0, last, 0, 0})
	return pack(filled(header, sector, 0xFF), filled(pack(table), sector, 0xFF),
		filled(pack(entry("Root Entry", 5, 1, last, 0), entry(name, 2, none, 2, sectors*sector)), sector, 0), filled(stream, sectors*sector, 0))
}
