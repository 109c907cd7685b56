package console

import (
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/payonce/payonce/sdk"
)

const (
	maxFormBytes = 32 << 10
	maxWhyLength = 1000
)

// field is a form's text input.
type field struct {
	Name, Label, Hint, Value, Error string
	Required, Numeric, Focus        bool
}

// form is the inputs of an action, as offered or as posted.
type form struct {
	Fields []*field

	// Error is about the whole form.
	Error string

	visit  *visit
	posted bool
}

func (v *visit) newForm() (*form, error) {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	if v.r.ParseForm() != nil {
		return nil, errBadRequest
	}
	return &form{visit: v, posted: v.r.Method == http.MethodPost}, nil
}

// optional adds an input, which holds what was posted or else the suggestion.
func (f *form) optional(name, suggestion string) *field {
	input := &field{Name: name, Label: f.visit.say("field." + name), Value: suggestion}
	input.Hint, _ = f.visit.lookup("hint." + name)
	if f.posted {
		input.Value = strings.TrimSpace(f.visit.r.PostForm.Get(name))
	}
	f.Fields = append(f.Fields, input)
	return input
}

func (f *form) required(name, suggestion string) *field {
	input := f.optional(name, suggestion)
	input.Required = true
	if f.posted && input.Value == "" {
		input.Error = f.visit.say("error.required")
	}
	return input
}

// decision adds the reason that every action needs.
func (f *form) decision() sdk.Decision {
	why := f.required("why", "")
	if utf8.RuneCountInString(why.Value) > maxWhyLength {
		why.Error = f.visit.say("error.too_long", f.visit.number(maxWhyLength))
	}
	return sdk.Decision{By: f.visit.access.User, Why: why.Value, Scope: f.visit.access.scope()}
}

func (f *form) faulty() *field {
	for _, input := range f.Fields {
		if input.Error != "" {
			return input
		}
	}
	return nil
}

func (f *form) ready() bool { return f.posted && f.Error == "" && f.faulty() == nil }

// show renders a form that is new or was refused, with the cursor where typing is due.
func (f *form) show(name string, page view) error {
	if input := f.faulty(); input != nil {
		input.Focus = true
	} else {
		for _, input := range f.Fields {
			if input.Required && input.Value == "" {
				input.Focus = true
				break
			}
		}
	}
	if f.posted {
		return f.visit.render(http.StatusUnprocessableEntity, name, page)
	}
	return f.visit.render(http.StatusOK, name, page)
}

var typedAmount = regexp.MustCompile(`^([0-9]+)(?:[.,]([0-9]+))?$`)

// parseAmount reads "25 000" or "12,50". It refuses more decimals than the
// currency has, even zeros: whoever types "25.000" francs does not mean 25.
func parseAmount(typed, currency string) (sdk.Money, bool) {
	parts := typedAmount.FindStringSubmatch(strings.Join(strings.Fields(typed), ""))
	if parts == nil {
		return sdk.Money{}, false
	}
	if strings.EqualFold(currency, "FCFA") {
		currency = "XOF"
	}
	amount, err := sdk.ParseMoney(parts[1]+"."+parts[2]+"0", currency)
	_, decimals, _ := strings.Cut(amount.Decimal(), ".")
	return amount, err == nil && amount.Minor > 0 && len(parts[2]) <= len(decimals)
}
