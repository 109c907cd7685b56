package statement

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/richardlehane/mscfb"
)

const compoundSignature = "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"

// The records of BIFF8 that bear on a cell's value, named as in [MS-XLS].
const (
	recordFormula    = 0x0006
	recordEOF        = 0x000A
	recordDate1904   = 0x0022
	recordFilePass   = 0x002F
	recordContinue   = 0x003C
	recordBoundSheet = 0x0085
	recordMulRK      = 0x00BD
	recordRString    = 0x00D6
	recordSST        = 0x00FC
	recordLabelSST   = 0x00FD
	recordNumber     = 0x0203
	recordLabel      = 0x0204
	recordBoolErr    = 0x0205
	recordString     = 0x0207
	recordRK         = 0x027E
	recordBOF        = 0x0809

	versionBIFF8 = 0x0600
)

var (
	errPassword    = errors.New("the workbook has a password: save a copy without one")
	errOtherFormat = errors.New("the file is not a workbook of Excel 97 or later: save it as .xlsx")
)

// errorCell stands for #N/A, #REF! and their like.
var errorCell = cell{text: "#ERROR"}

// xlsTable reads the records itself. Of the libraries that do, one reads whole
// numbers as dates and the other is under the GPL.
func xlsTable(content *io.SectionReader) table {
	return workbookTable(content.Size(), func(rows *rowBuilder) error {
		container, err := openContainer(content, mscfb.New)
		if err != nil {
			return err
		}
		for _, stream := range container.File {
			switch {
			case stream.Name == "EncryptedPackage":
				return errPassword
			case len(stream.Path) == 0 && fold(stream.Name) == "workbook":
				// The limit ends a chain of sectors that loops.
				return readXLS(io.LimitReader(stream, content.Size()), rows)
			}
		}
		return errOtherFormat
	})
}

type xls struct {
	biff
	rows   *rowBuilder
	shared sharedTexts

	// unread names the sheets still to come, by where they begin.
	unread map[int64]string

	// row and column are those of the last cell.
	row, column int
}

// readXLS reads a workbook's own records, and then each sheet's. All lie between a
// BOF and an EOF, as do those of a chart within a sheet.
func readXLS(stream io.Reader, rows *rowBuilder) error {
	x := &xls{biff: biff{stream: bufio.NewReader(stream)}, rows: rows, unread: map[int64]string{}}
	if x.next() != recordBOF || x.uint16() != versionBIFF8 {
		x.fail(errOtherFormat)
	}
	for depth := 1; x.err == nil && (depth > 0 || len(x.unread) > 0); {
		start := x.offset
		switch kind := x.next(); {
		case kind == recordBOF:
			if depth++; depth == 1 {
				rows.sheet = x.unread[start]
				delete(x.unread, start)
			}
		case kind == recordEOF && depth > 0:
			if depth--; depth == 0 {
				x.fail(rows.endSheet())
			}
		case depth == 1:
			x.readRecord(kind)
		}
	}
	return x.err
}

func (x *xls) readRecord(kind int) {
	switch kind {
	case recordFilePass:
		x.fail(errPassword)
	case recordDate1904:
		x.rows.from1904 = x.uint16() == 1
	case recordBoundSheet:
		start, _, sheetType := x.uint32(), x.uint8(), x.uint8()
		if name := x.text(x.uint8()); sheetType == 0 { // not a chart or macros
			x.unread[int64(start)] = name
		}
		if len(x.unread) > maxSheets {
			x.fail(errUnbounded)
		}
	case recordSST:
		for _, count := x.uint32(), x.uint32(); count > 0 && x.err == nil; count-- {
			x.fail(x.shared.add(x.text(x.uint16())))
		}
	case recordMulRK:
		for x.row, x.column = x.uint16(), x.uint16(); len(x.data) > 2 && x.err == nil; x.column++ {
			x.uint16() // the format
			x.add(numberCell(rkNumber(x.uint32())))
		}
	case recordString: // the result of the formula before it
		x.add(textCell(x.text(x.uint16())))
	case recordLabelSST, recordLabel, recordRString, recordNumber, recordRK, recordBoolErr, recordFormula:
		x.row, x.column, _ = x.uint16(), x.uint16(), x.uint16()
		x.add(x.readValue(kind))
	}
}

func (x *xls) readValue(kind int) cell {
	switch kind {
	case recordLabelSST:
		c, err := x.shared.cell(int64(x.uint32()))
		x.fail(err)
		return c
	case recordLabel, recordRString:
		return textCell(x.text(x.uint16()))
	case recordRK:
		return numberCell(rkNumber(x.uint32()))
	case recordBoolErr:
		if value, isError := x.uint8(), x.uint8(); isError == 0 {
			return boolCell(value != 0)
		}
		return errorCell
	}
	// A formula's result that is no number is packed into a NaN.
	switch value := x.take(8); {
	case value[6] != 0xFF || value[7] != 0xFF:
		return numberCell(math.Float64frombits(binary.LittleEndian.Uint64(value)))
	case value[0] == 1:
		return boolCell(value[2] != 0)
	case value[0] == 2:
		return errorCell
	default:
		return cell{}
	}
}

func (x *xls) add(c cell) {
	if x.err == nil {
		x.fail(x.rows.add(x.row+1, x.column, c))
	}
}

// rkNumber unpacks 30 bits of an integer or a float, which may count hundredths.
func rkNumber(rk uint32) float64 {
	number := math.Float64frombits(uint64(rk&^3) << 32)
	if rk&2 != 0 {
		number = float64(int32(rk) >> 2) //nolint:gosec // the bits are signed
	}
	if rk&1 != 0 {
		number /= 100
	}
	return number
}
