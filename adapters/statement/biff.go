package statement

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"unicode/utf16"
)

// biff reads the records of an .xls workbook. After its first error it reads zeros.
type biff struct {
	stream io.Reader
	offset int64
	err    error

	// data is what is left of the current record, within buffer.
	data   []byte
	buffer [math.MaxUint16]byte
}

func (b *biff) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

// next moves to the next record and returns its kind.
func (b *biff) next() int {
	b.fill(4)
	if b.err != nil {
		return 0
	}
	kind, size := b.uint16(), b.uint16()
	b.fill(size)
	return kind
}

func (b *biff) fill(size int) {
	if b.data = nil; b.err != nil {
		return
	}
	if _, err := io.ReadFull(b.stream, b.buffer[:size]); err != nil {
		b.err = err
		return
	}
	b.data, b.offset = b.buffer[:size], b.offset+int64(size)
}

// carryOn moves from a record that is used up to its continuation, if it is so.
func (b *biff) carryOn() bool {
	if len(b.data) > 0 {
		return false
	}
	if b.next() != recordContinue {
		b.fail(errShortRecord)
	}
	return true
}

var errShortRecord = errors.New("a record is too short")

// take returns the bytes of one field, which never spans two records.
func (b *biff) take(size int) []byte {
	if b.carryOn(); len(b.data) < size {
		b.fail(errShortRecord)
	}
	if b.err != nil {
		return make([]byte, size)
	}
	field := b.data[:size]
	b.data = b.data[size:]
	return field
}

func (b *biff) uint8() int     { return int(b.take(1)[0]) }
func (b *biff) uint16() int    { return int(binary.LittleEndian.Uint16(b.take(2))) }
func (b *biff) uint32() uint32 { return binary.LittleEndian.Uint32(b.take(4)) }

// text reads a string of so many characters. Where it runs on into another record,
// that one says afresh whether they take one byte or two.
func (b *biff) text(length int) string {
	const wide, phonetic, rich = 1, 4, 8
	flags := b.uint8()
	var trailer int64
	if flags&rich != 0 {
		trailer += 4 * int64(b.uint16())
	}
	if flags&phonetic != 0 {
		trailer += int64(b.uint32())
	}
	var units []uint16
	for len(units) < length && b.err == nil {
		switch {
		case b.carryOn():
			flags = b.uint8()
		case flags&wide != 0:
			units = append(units, binary.LittleEndian.Uint16(b.take(2)))
		default:
			units = append(units, uint16(b.take(1)[0]))
		}
	}
	for ; trailer > 0 && b.err == nil; trailer-- {
		b.take(1)
	}
	return string(utf16.Decode(units))
}
