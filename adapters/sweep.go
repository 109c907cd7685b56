package adapters

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/payonce/payonce/sdk/paytype"
)

// sweeper hides tokens where no syntax says that they are: in a body that is
// broken, escaped twice or in another format, and in copies elsewhere.
type sweeper struct {
	named   *regexp.Regexp // its group is the token
	shape   *regexp.Regexp
	secrets fragments
}

// fragments holds every run of secretFragment bytes of some secrets, so that a
// sweep takes linear time however many tokens a forged body names.
type fragments map[string]struct{}

func (f fragments) add(secret string) {
	for i := 0; i+secretFragment <= len(secret); i++ {
		f[secret[i:i+secretFragment]] = struct{}{}
	}
}

func (f fragments) has(text string) bool {
	_, found := f[text]
	return found
}

// partHeaders are those that may stand between the name of a multipart field and its value.
const partHeaders = `(?:"?(?:\r?\n[\w-]+:[^\r\n]*)+\r?\n\r?)?`

func newSweeper(config MaskConfig) *sweeper {
	if len(config.Tokens) == 0 {
		return nil
	}
	names := make([]string, len(config.Tokens))
	for i, name := range config.Tokens {
		names[i] = regexp.QuoteMeta(lowerASCII(name))
	}
	s := &sweeper{
		// A comma or an ampersand ends an empty field: what follows is the next name.
		named:   regexp.MustCompile(`(?:` + strings.Join(names, "|") + `)` + partHeaders + `[^\w,&-]+([\w-]{8,})`),
		shape:   config.TokenShape,
		secrets: fragments{},
	}
	for _, secret := range config.Secrets {
		plain, _ := flatten(secret)
		s.secrets.add(plain)
	}
	return s
}

// find returns the tokens that r carries.
func (s *sweeper) find(r *paytype.Request) fragments {
	found := fragments{}
	addNamed := func(plain string) bool {
		matches := s.named.FindAllStringSubmatch(plain, -1)
		for _, match := range matches {
			found.add(match[1])
		}
		return len(matches) > 0
	}
	if r.URL != nil {
		query, _ := flatten(r.URL.RawQuery)
		addNamed(query)
	}
	if body, _ := flatten(string(r.Body)); !addNamed(body) && s.shape != nil {
		for _, token := range s.shape.FindAllString(body, -1) {
			found.add(token)
		}
	}
	return found
}

func (s *sweeper) sweep(r *paytype.Request, found fragments) {
	for _, values := range r.Header {
		for i, value := range values {
			values[i] = s.hide(value, found)
		}
	}
	r.SubPath = s.hide(r.SubPath, found)
	if u := r.URL; u != nil {
		u.RawQuery = s.hide(u.RawQuery, found)
		if path := s.hide(u.Path, found); path != u.Path {
			u.Path, u.RawPath = path, ""
		}
	}
	if body := s.hide(string(r.Body), found); body != string(r.Body) {
		r.Body = []byte(body)
	}
}

func (s *sweeper) hide(text string, found fragments) string {
	plain, offsets := flatten(text)
	hidden := make([]bool, len(plain))
	mark := func(start, end int) {
		for i := start; i < end; i++ {
			hidden[i] = true
		}
	}
	for _, match := range s.named.FindAllStringSubmatchIndex(plain, -1) {
		mark(match[2], match[3])
	}
	for i := 0; i+secretFragment <= len(plain); i++ {
		if part := plain[i : i+secretFragment]; found.has(part) || s.secrets.has(part) {
			mark(i, i+secretFragment)
		}
	}
	var out strings.Builder
	copied := 0
	for i := range hidden {
		if !hidden[i] {
			continue
		}
		if i == 0 || !hidden[i-1] {
			out.WriteString(text[copied:offsets[i]])
			out.WriteString(Masked)
		}
		copied = offsets[i+1]
	}
	return out.String() + text[copied:]
}

// flatten undoes URL and JSON escapes, nested or not, and lowers the case. Byte
// i of plain comes from text[offsets[i]:offsets[i+1]].
func flatten(text string) (plain string, offsets []int) {
	flat := make([]byte, 0, len(text))
	offsets = make([]int, 1, len(text)+1)
	for i, escaped := 0, false; i < len(text); {
		c := text[i]
		i++
		if escaped && c == 'u' && strings.HasPrefix(text[i:], "00") {
			if decoded, ok := hexByte(text[i+2:]); ok {
				c, i = decoded, i+4
			}
		}
		for c == '%' {
			decoded, ok := hexByte(text[i:])
			if !ok {
				break
			}
			c, i = decoded, i+2
		}
		// Without its NULs, ASCII in UTF-16 is ASCII.
		if escaped = c == '\\'; escaped || c == 0 {
			continue
		}
		if c == '+' {
			c = ' '
		}
		flat, offsets = append(flat, c), append(offsets, i)
	}
	return lowerASCII(string(flat)), offsets
}

func hexByte(text string) (byte, bool) {
	if len(text) < 2 {
		return 0, false
	}
	value, err := strconv.ParseUint(text[:2], 16, 8)
	return byte(value), err == nil
}
