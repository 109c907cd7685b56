// Package statement reads an aggregator's statement file into ledger rows. It
// takes CSV, .xlsx and binary .xls, told apart by their content, as they are
// downloaded or as a spreadsheet saves them again.
//
// Nothing is guessed: a cell that could mean two things is an [Error] that names
// its row and column.
package statement

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"time"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/sdk/paytype"
)

// Options says how to read a statement.
type Options struct {
	// Layouts are those that the file may have, from an adapter, the catalogue or
	// [ParseColumns]. Of those that fit the header, the one with most columns is used.
	Layouts []layout.Layout

	// Currency is the account's, for rows that name none or only a local name such
	// as FCFA. Without it such rows have no currency, and must be in whole units.
	Currency string

	// Location is the zone of times that name none. The default is UTC.
	Location *time.Location

	// DateOrder settles dates such as 05/01/2026. By default the day is first, and
	// it is an error if nothing in the file bears that out. Errors call it --dates.
	DateOrder DateOrder
}

// DateOrder says which of day and month comes first in a date.
type DateOrder string

// The orders of a date.
const (
	DayFirst   DateOrder = "day-first"
	MonthFirst DateOrder = "month-first"
)

// File is an open statement.
type File struct {
	file    *os.File
	options Options
	layouts []*matcher
	table   table
	info    paytype.StatementFile
}

// Open opens a statement and finds its layout. Close it after use.
func Open(path string, options Options) (*File, error) {
	f, err := newFile(options)
	if err != nil {
		return nil, err
	}
	// Checked before opening, which would wait for a pipe's writer.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file: a statement is read more than once", path)
	}
	if f.file, err = os.Open(path); err != nil {
		return nil, err
	}
	content, digest := io.NewSectionReader(f.file, 0, info.Size()), sha256.New()
	if err = f.recognise(content); err == nil {
		_, err = io.Copy(digest, fromStart(content))
	}
	if err != nil {
		f.file.Close()
		return nil, err
	}
	f.info.Name, f.info.SHA256, f.info.Zone = info.Name(), hex.EncodeToString(digest.Sum(nil)), f.options.Location.String()
	return f, nil
}

func newFile(options Options) (*File, error) {
	if len(options.Layouts) == 0 {
		return nil, errors.New("no layout is given for the statement")
	}
	if order := options.DateOrder; order != "" && order != DayFirst && order != MonthFirst {
		return nil, fmt.Errorf("the order of dates must be %s or %s, not %.20q", DayFirst, MonthFirst, order)
	}
	if options.Currency != "" {
		var err error
		if options.Currency, err = paytype.ParseCurrency(options.Currency, ""); err != nil {
			return nil, err
		}
	}
	options.Location = cmp.Or(options.Location, time.UTC)
	f := &File{options: options}
	for _, l := range options.Layouts {
		if err := l.Validate(); err != nil {
			return nil, fmt.Errorf("layout %s: %w", l.Name, err)
		}
		f.layouts = append(f.layouts, newMatcher(l))
	}
	return f, nil
}

// Layout returns the name of the layout of the file's first header.
func (f *File) Layout() string { return f.info.Layout }

// Info describes the file, for its record and for the check that it is the account's.
func (f *File) Info() paytype.StatementFile { return f.info }

// Rows streams the file's movements, failed ones included. Each range starts again
// from the top, and ends at the first error, which is an [*Error] if it has a place.
//
// A later row can cast doubt on an earlier one, so act on none until a whole range
// has ended without error.
func (f *File) Rows() iter.Seq2[paytype.LedgerRow, error] {
	return func(yield func(paytype.LedgerRow, error) bool) {
		p := &pass{File: f}
		for r, err := range f.table {
			var row paytype.LedgerRow
			var found bool
			if err == nil {
				row, found, err = p.read(r)
			}
			if err != nil {
				yield(paytype.LedgerRow{}, err)
				return
			}
			if found && !yield(row, nil) {
				return
			}
		}
		if err := p.doubt(); err != nil {
			yield(paytype.LedgerRow{}, err)
		}
	}
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// recognise settles on the first reading of the content that has a known header.
func (f *File) recognise(content *io.SectionReader) error {
	tables, err := readings(content)
	if err != nil {
		return err
	}
	var nearest nearMiss
	var firstErr error
	for _, t := range tables {
		h, err := findHeader(t, f.layouts, &nearest)
		if h != nil {
			f.table, f.info.Layout, f.info.Aggregators = t, h.Name, h.Aggregators
			return nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	if firstErr != nil && nearest.found == 0 {
		return firstErr
	}
	return nearest.err(f.layouts)
}

// readings returns the tables that the content may be: one for a workbook, and one
// for each separator for text.
func readings(content *io.SectionReader) ([]table, error) {
	if content.Size() > maxSize {
		return nil, errTooLarge
	}
	start := make([]byte, min(content.Size(), 64))
	if _, err := io.ReadFull(fromStart(content), start); err != nil {
		return nil, err
	}
	switch text := bytes.TrimLeft(start, "\uFEFF \t\r\n"); {
	case len(start) == 0:
		return nil, errors.New("the file is empty")
	case bytes.HasPrefix(start, []byte(compoundSignature)):
		return []table{xlsTable(content)}, nil
	case bytes.HasPrefix(start, []byte(zipSignature)):
		t, err := xlsxTable(content)
		return []table{t}, err
	case bytes.HasPrefix(text, []byte("%PDF")):
		return nil, errors.New("the file is a PDF: export the statement as .csv, .xlsx or .xls")
	case bytes.HasPrefix(text, []byte("<")):
		return nil, errors.New("the file is a web page or XML, whatever its name: open it in a spreadsheet and save it as .xlsx")
	default:
		return []table{csvTable(content, ','), csvTable(content, ';'), csvTable(content, '\t'), csvTable(content, '|')}, nil
	}
}

func fromStart(content *io.SectionReader) io.Reader {
	return io.NewSectionReader(content, 0, content.Size())
}

// Error is a fault at one place in a statement.
type Error struct {
	// Sheet is empty in a CSV file.
	Sheet string

	// Row counts from 1. In a CSV file it is the line.
	Row int

	// Column is the column's header, or empty if the whole row is at fault.
	Column string

	Err error
}

func (e *Error) Error() string {
	place := "row " + strconv.Itoa(e.Row)
	if e.Sheet != "" {
		place = fmt.Sprintf("sheet %.40q, %s", e.Sheet, place)
	}
	if e.Column != "" {
		place += fmt.Sprintf(", column %.60q", e.Column)
	}
	return place + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }
