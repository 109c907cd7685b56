package console

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/payonce/payonce/sdk"
)

const (
	maxFormBytes = 32 << 10
	maxWhyLength = 1000
)

// field is a form's input.
type field struct {
	Name, Label, Hint, Value, Error string
	Required, Numeric, Focus        bool

	// Type is an HTML input's, if it is not text. A Rare input is folded away.
	Type string
	Rare bool

	// Choices make it a menu.
	Choices []choice
}

// form is the inputs of an action, as offered or as posted.
type form struct {
	Fields []*field

	// Confirmation is a box to tick, if the form holds something odd.
	Confirmation *confirmation

	// Error is about the whole form, and Cause is the SDK's refusal in its own words.
	Error, Cause string

	// Restores are the open cases of a database that may lack a period, and
	// DespiteRestore the box to tick for them.
	Restores       []caseView
	DespiteRestore *confirmation

	// URL is where it is posted.
	URL string

	visit  *visit
	posted bool
}

func (v *visit) newForm() (*form, error) {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	if v.r.ParseForm() != nil {
		return nil, errBadRequest
	}
	return &form{URL: v.with("", ""), visit: v, posted: v.r.Method == http.MethodPost}, nil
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

// choice adds a menu with nothing chosen, and returns what was posted.
func (f *form) choice(name string, values ...string) string {
	input := f.required(name, "")
	f.offer(input, values...)
	return input.Value
}

// ask adds a menu that the form's other answers call for. With anew, what was
// posted for it is dropped.
func (f *form) ask(name string, anew bool, values ...string) {
	input := f.required(name, "")
	if anew || input.Value == "" {
		input.Value, input.Error = "", f.visit.say("error.choose")
	}
	f.offer(input, values...)
}

// offer makes an input a menu.
func (f *form) offer(input *field, values ...string) {
	for _, value := range values {
		input.Choices = append(input.Choices, choice{Value: value, Label: f.visit.say(input.Name + "." + value), Chosen: value == input.Value})
	}
	if input.Value != "" && !slices.Contains(values, input.Value) {
		input.Error = f.visit.say("error.required")
	}
}

// period adds a first and a last day, and returns their bounds.
func (f *form) period() (from, until time.Time) {
	day := func(name string, daysLater int) time.Time {
		input := f.required(name, f.visit.param(name))
		input.Type = "date"
		start, err := f.visit.dayStart(input.Value, daysLater)
		if err != nil && input.Value != "" {
			input.Error = f.visit.say("problem.bad_date.advice")
		}
		return start
	}
	if from, until = day("from", 0), day("until", 1); f.faulty() == nil && f.posted && !from.Before(until) {
		f.Error = f.visit.say("problem.reversed_dates")
	}
	return from, until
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

type confirmation struct {
	Value, Label string
	Given        bool
}

func (c *confirmation) missing() bool { return c != nil && !c.Given }

// confirm adds a box that must be ticked. A tick is for one value: it is asked
// again if that changes. A refused form leaves it to the server to insist, since the
// person may correct the value instead.
func (f *form) confirm(value, label string) {
	f.Confirmation = &confirmation{Value: value, Label: label, Given: f.visit.r.PostForm.Get("confirmed") == value}
}

func (f *form) ready() bool {
	return f.posted && f.Error == "" && f.faulty() == nil && !f.Confirmation.missing() && !f.DespiteRestore.missing()
}

// submit takes the action of a form that is ready. A refusal goes on the form.
func (f *form) submit(act func() error) (done bool, err error) {
	if !f.ready() {
		return false, nil
	}
	if err = act(); isRefusal(err) {
		f.Error, f.Cause = f.visit.say("error.refused"), err.Error()
		return false, nil
	}
	return err == nil, err
}

// refusal is a fault in what a person gave, found before the SDK saw it.
type refusal struct{ error }

func (refusal) Unwrap() error { return sdk.ErrInvalid }

// Posted reports whether the form was sent, and so is shown because it was refused.
func (f *form) Posted() bool { return f.posted }

// Rare returns the inputs that are folded away.
func (f *form) Rare() []*field {
	return slices.DeleteFunc(slices.Clone(f.Fields), func(input *field) bool { return !input.Rare })
}

// isRefusal reports whether the SDK declined an action for a cause that it names.
func isRefusal(err error) bool {
	return errors.Is(err, sdk.ErrInvalid) || errors.Is(err, sdk.ErrNotRefundable) || errors.Is(err, sdk.ErrPaymentNotFound) || errors.Is(err, sdk.ErrUnsupported)
}

// show renders a form that is new or was refused, with the cursor where typing is due.
func (f *form) show(name string, page view) error {
	if f.Cause != "" {
		said := f.visit.refusalOf(f.Cause)
		if f.Cause = said.Cause; said.Text != "" {
			f.Error = f.visit.say("error.nothing_done") + " " + said.Text
		}
	}
	if input := f.faulty(); input != nil {
		input.Focus = true
	} else {
		for _, input := range f.Fields {
			if input.Focus || (input.Required && input.Value == "") {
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
