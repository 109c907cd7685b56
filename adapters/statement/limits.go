package statement

import (
	"errors"
	"io"
	"math"
	"strings"
)

// A workbook can say much in few bytes. These keep the memory that one takes under a
// fixed bound, and the time in proportion to its size.
const (
	// maxSize bounds a file, and what an .xlsx file unzips to.
	maxSize = 200_000_000

	// A workbook may unzip to, and its cells may hold, maxGrowth times its size, or smallWorkbook if that is more.
	maxGrowth     = 100
	smallWorkbook = 4 << 20

	// maxIndex bounds the list of a container's parts, and maxElement one XML tag, text or cell.
	maxIndex   = 128 << 10
	maxElement = 256 << 10

	maxDepth  = 16
	maxSheets = 1000

	// maxSharedText bounds a workbook's table of texts, with their places in it.
	maxSharedText = 32 << 20

	// maxCell is more than any id, name or header needs. The rest of a text is not read.
	maxCell = 1024
)

var (
	errTooLarge  = errors.New("the file is over 200 MB: export a shorter period")
	errUnbounded = errors.New("the workbook holds more than a statement of its size can: export it again, as .csv or for a shorter period")
)

// allowance returns how much a workbook of this size may hold.
func allowance(size int64) int64 { return min(max(maxGrowth*size, smallWorkbook), maxSize) }

// indexReader fails once maxIndex bytes have been read, until its container is open.
type indexReader struct {
	content io.ReaderAt
	left    int64
}

func openContainer[Container any](content io.ReaderAt, open func(io.ReaderAt) (Container, error)) (Container, error) {
	r := &indexReader{content: content, left: maxIndex}
	container, err := open(r)
	if r.left < 0 {
		return container, errUnbounded
	}
	r.left = math.MaxInt64
	return container, err
}

func (r *indexReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, errUnbounded
	}
	return r.content.ReadAt(p, offset)
}

// sharedTexts is a workbook's table of texts, end to end.
type sharedTexts struct {
	all  strings.Builder
	ends []int32
}

func (s *sharedTexts) add(text string) error {
	if s.all.WriteString(textCell(text).text); s.all.Len()+4*len(s.ends) > maxSharedText {
		return errUnbounded
	}
	s.ends = append(s.ends, int32(s.all.Len())) //nolint:gosec // under maxSharedText
	return nil
}

func (s *sharedTexts) cell(i int64) (cell, error) {
	switch {
	case i < 0 || i >= int64(len(s.ends)):
		return cell{}, errNoSuchText
	case i == 0:
		return cell{text: s.all.String()[:s.ends[0]]}, nil
	default:
		return cell{text: s.all.String()[s.ends[i-1]:s.ends[i]]}, nil
	}
}
