package statement

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var (
	errStopped    = errors.New("no more rows are wanted")
	errNoSuchText = errors.New("a cell refers to a text that is not there")
)

func errDamaged(cause error) error {
	return fmt.Errorf("the workbook is damaged (%w): download it again", cause)
}

// workbookTable makes a table of the cells that read adds, sheet after sheet.
func workbookTable(size int64, read func(*rowBuilder) error) table {
	return func(yield func(*record, error) bool) {
		switch err := read(&rowBuilder{yield: yield, left: allowance(size)}); {
		case err == nil, errors.Is(err, errStopped):
		case errors.Is(err, errPassword), errors.Is(err, errOtherFormat), errors.Is(err, errUnbounded):
			yield(nil, err)
		default:
			yield(nil, errDamaged(err))
		}
	}
}

// rowBuilder gathers cells, and yields each row when the next one begins.
type rowBuilder struct {
	record
	yield func(*record, error) bool

	// left is how much more the cells may hold. One text may fill any number of them.
	left int64
}

// add counts rows from 1 and columns from 0.
func (b *rowBuilder) add(row, column int, c cell) error {
	if row < b.number {
		return fmt.Errorf("row %d comes after row %d", row, b.number)
	}
	if row > b.number {
		if len(b.cells) > 0 && !b.yield(&b.record, nil) {
			return errStopped
		}
		b.number, b.cells = row, b.cells[:0]
	}
	if c.text == "" {
		return nil
	}
	width := len(b.cells)
	b.set(column, c)
	if b.left -= int64(len(c.text) + len(b.cells) - width); b.left < 0 {
		return errUnbounded
	}
	return nil
}

func (b *rowBuilder) endSheet() error {
	err := b.add(b.number+1, 0, cell{})
	b.number = 0
	return err
}

// numberCell keeps the 15 digits that a spreadsheet shows, without binary noise.
func numberCell(number float64) cell {
	shown, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'e', keptDigits-1, 64), 64)
	return cell{text: strconv.FormatFloat(shown, 'f', -1, 64), numeric: true}
}

func boolCell(value bool) cell { return cell{text: strings.ToUpper(strconv.FormatBool(value))} }
