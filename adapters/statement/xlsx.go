package statement

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"strconv"
	"strings"
)

const zipSignature = "PK\x03\x04"

// xlsxTable reads the XML itself. The streaming reader of excelize, the usual
// library, takes damaged XML for the end of the sheet, which would drop payments
// without a word, and does not tell the number 2.125 from the text "2.125".
func xlsxTable(content *io.SectionReader) (table, error) {
	archive, err := openContainer(content, func(r io.ReaderAt) (*zip.Reader, error) { return zip.NewReader(r, content.Size()) })
	if errors.Is(err, errUnbounded) {
		return nil, err
	} else if err != nil {
		return nil, errDamaged(err)
	}
	// Package zip holds each part to the size that it declares.
	var size int64
	parts := map[string]*zip.File{}
	for _, part := range archive.File {
		parts[path.Clean(strings.ReplaceAll(part.Name, `\`, "/"))] = part
		if size += int64(min(part.UncompressedSize64, maxSize+1)); size > maxSize { //nolint:gosec // bounded by min
			return nil, fmt.Errorf("once unzipped, %w", errTooLarge)
		}
	}
	switch {
	case parts["xl/workbook.xml"] == nil:
		return nil, errors.New("the file is a zip archive but not an .xlsx workbook: unzip it, or save it as .xlsx")
	case size > allowance(content.Size()):
		return nil, errUnbounded
	}
	return workbookTable(content.Size(), func(rows *rowBuilder) error { return (&xlsx{unread: maps.Clone(parts), rows: rows}).read() }), nil
}

type xlsx struct {
	// unread loses each part that is opened, so that none is read twice.
	unread map[string]*zip.File

	rows   *rowBuilder
	shared sharedTexts

	// decoded tells walk that a visit has read its element to the end.
	decoded bool
}

func (x *xlsx) read() error {
	targets := map[string]string{}
	err := x.walk("_rels/workbook.xml.rels", func(_ *xml.Decoder, e xml.StartElement) error {
		if strings.HasSuffix(attribute(e, "Type"), "/sharedStrings") {
			return x.walk(attribute(e, "Target"), x.readShared)
		}
		id, target := attribute(e, "Id"), attribute(e, "Target")
		if targets[id] = target; len(targets) > 2*maxSheets || len(id)+len(target) > 8*maxCell {
			return errUnbounded
		}
		return nil
	})
	if err != nil {
		return err
	}
	return x.walk("workbook.xml", func(_ *xml.Decoder, e xml.StartElement) error {
		switch e.Name.Local {
		case "workbookPr":
			if from1904, _ := strconv.ParseBool(attribute(e, "date1904")); from1904 {
				x.rows.from1904 = true
			}
		case "sheet":
			return x.readSheet(textCell(attribute(e, "name")).text, targets[attribute(e, "id")])
		}
		return nil
	})
}

func (x *xlsx) readShared(d *xml.Decoder, e xml.StartElement) error {
	if e.Name.Local != "si" {
		return nil
	}
	var text richText
	x.decoded = true
	if err := d.DecodeElement(&text, &e); err != nil {
		return err
	}
	return x.shared.add(text.String())
}

func (x *xlsx) readSheet(name, target string) error {
	x.rows.sheet = name
	// Rows and cells that do not give their place follow the one before.
	row, column := 0, 0
	err := x.walk(target, func(d *xml.Decoder, e xml.StartElement) error {
		switch place := attribute(e, "r"); e.Name.Local {
		case "row":
			row, column = cmp.Or(integer(place), row+1), 0
		case "c":
			column = cmp.Or(columnNumber(place), column+1)
			c, err := x.readCell(d, e)
			if err != nil {
				return err
			}
			return x.rows.add(row, column-1, c)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return x.rows.endSheet()
}

func (x *xlsx) readCell(d *xml.Decoder, e xml.StartElement) (cell, error) {
	var c struct {
		Value  string   `xml:"v"`
		Inline richText `xml:"is"`
	}
	x.decoded = true
	if err := d.DecodeElement(&c, &e); err != nil {
		return cell{}, err
	}
	switch kind := attribute(e, "t"); {
	case kind == "inlineStr":
		return textCell(c.Inline.String()), nil
	case c.Value == "":
		return cell{}, nil
	case kind == "s":
		i, err := strconv.ParseInt(c.Value, 10, 64)
		if err != nil {
			return cell{}, errNoSuchText
		}
		return x.shared.cell(i)
	case kind == "b":
		return boolCell(c.Value != "0"), nil
	case kind == "" || kind == "n":
		number, err := strconv.ParseFloat(c.Value, 64)
		return numberCell(number), err
	default: // a formula's text, an ISO date, or an error such as #N/A
		return textCell(c.Value), nil
	}
}

// walk visits the elements of a part, named from the folder xl or from the root.
func (x *xlsx) walk(name string, visit func(*xml.Decoder, xml.StartElement) error) error {
	name, fromRoot := strings.CutPrefix(name, "/")
	if !fromRoot {
		name = path.Join("xl", name)
	}
	file := x.unread[path.Clean(name)]
	if file == nil {
		return fmt.Errorf("its part %.60q is missing, or listed twice", name)
	}
	delete(x.unread, path.Clean(name))
	part, err := file.Open()
	if err != nil {
		return err
	}
	defer part.Close()
	metered := &io.LimitedReader{R: part}
	d := xml.NewDecoder(metered)
	for depth := 0; ; {
		metered.N = maxElement
		token, err := d.Token()
		switch e := token.(type) {
		case xml.StartElement:
			if err = visit(d, e); !x.decoded {
				depth++
			}
			x.decoded = false
		case xml.EndElement:
			depth--
		}
		switch {
		case metered.N <= 0, depth > maxDepth:
			return errUnbounded
		case token == nil && errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// columnNumber returns 28 for "AB7", and 0 if there are no letters.
func columnNumber(place string) int {
	n := 0
	for _, letter := range []byte(place) {
		if letter >= 'A' && letter <= 'Z' && n <= maxColumns {
			n = n*26 + int(letter-'A') + 1
		}
	}
	return n
}

// richText is plain, or in runs of several fonts.
type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

// escapedRune is how a workbook writes what XML cannot hold, as in _x000D_.
var escapedRune = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func (t richText) String() string {
	return escapedRune.ReplaceAllStringFunc(t.Plain+strings.Join(t.Runs, ""), func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}
