package console

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/adapters/statement"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	maxStatementMiB = 32

	// A preview carries a file of up to maxCarried bytes in its form, so that any process
	// can keep it and none stores it before then. A larger one is chosen again.
	maxCarried = 4 << 20
)

// fileZones are offered after the console's own.
var fileZones = []string{
	"UTC", "Africa/Abidjan", "Africa/Bamako", "Africa/Conakry", "Africa/Dakar", "Africa/Douala", "Africa/Kinshasa", "Africa/Lome",
	"Africa/Niamey", "Africa/Ouagadougou", "Africa/Porto-Novo", "Europe/Paris",
}

// newUpload is newForm for a form that may carry a file.
func (v *visit) newUpload() (f *form, cleanUp func(), err error) {
	f = &form{URL: v.mount.link(v.r.URL.Path), visit: v, posted: v.r.Method == http.MethodPost}
	if !f.posted {
		return f, func() {}, nil
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxStatementMiB<<20)
	err = v.r.ParseMultipartForm(maxFormBytes)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, nil, errTooLarge
	} else if err != nil {
		return nil, nil, errBadRequest
	}
	// The server cleans up only after the request that it made, and this is a copy.
	return f, func() { _ = v.r.MultipartForm.RemoveAll() }, nil
}

// hasUpload reports whether a file was chosen, or carried from its preview.
func (f *form) hasUpload() bool {
	return f.posted && (len(f.visit.r.MultipartForm.File["statement"]) > 0 || f.visit.r.PostFormValue("carried") != "")
}

// fileZone adds the choice of the zone that a file's times are in. Nothing in a file tells it.
func (f *form) fileZone() *time.Location {
	input, own := f.optional("zone", ""), f.visit.location
	var chosen *time.Location
	offer := func(zone *time.Location) {
		if zone.String() == input.Value {
			chosen = zone
		}
		input.Choices = append(input.Choices, choice{Value: zone.String(), Label: zone.String(), Chosen: chosen == zone})
	}
	offer(own)
	for _, name := range fileZones {
		// A machine may lack the zones' data.
		if zone, err := time.LoadLocation(name); err == nil && name != own.String() {
			offer(zone)
		}
	}
	if chosen == nil && f.hasUpload() {
		input.Error = f.visit.say("error.required")
	}
	return chosen
}

// statementOptions adds the inputs for a file that does not explain itself.
func (f *form) statementOptions() statement.Options {
	options := statement.Options{Layouts: f.visit.config.Catalogue.Layouts(), Location: f.fileZone()}
	first := len(f.Fields)
	dates := f.optional("dates", "")
	f.offer(dates, string(statement.DayFirst), string(statement.MonthFirst))
	options.DateOrder = statement.DateOrder(dates.Value)
	currency := f.optional("currency", "")
	if currency.Value != "" {
		var err error
		if options.Currency, err = paytype.ParseCurrency(currency.Value, "XOF"); err != nil {
			currency.Error = f.visit.say("error.currency")
		}
	}
	if columns := f.optional("columns", ""); columns.Value != "" {
		own, err := statement.ParseColumns(columns.Value)
		if options.Layouts = []layout.Layout{own}; err != nil {
			f.Error, f.Cause = f.visit.say("error.refused"), err.Error()
		}
	}
	for _, input := range f.Fields[first:] {
		input.Rare = true
	}
	return options
}

// saveUpload copies the statement to a temporary file, since it is read more than once.
func (v *visit) saveUpload() (path, name string, err error) {
	content, name := base64.NewDecoder(base64.StdEncoding, strings.NewReader(v.r.PostFormValue("carried"))), v.r.PostFormValue("name")
	if upload, header, err := v.r.FormFile("statement"); err == nil {
		defer upload.Close()
		content, name = upload, header.Filename
	} else if !errors.Is(err, http.ErrMissingFile) {
		return "", "", err
	}
	saved, err := os.CreateTemp("", "payonce-statement-")
	if err != nil {
		return "", "", err
	}
	_, err = io.Copy(saved, content)
	if _, damaged := errors.AsType[base64.CorruptInputError](err); damaged || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errBadRequest
	}
	return saved.Name(), name, errors.Join(err, saved.Close())
}

type hidden struct{ Name, Value string }

// keepForm is a preview's form: all that was posted, and the mark of having been shown.
type keepForm struct {
	URL    string
	Hidden []hidden

	// AskFile is set if the file is too large to be carried.
	AskFile bool
}

// previewed returns the inputs that a preview was made of, and their digest with the file's.
func (f *form) previewed(file paytype.StatementFile) (inputs []hidden, digest string) {
	inputs = []hidden{{Name: "account", Value: f.visit.r.FormValue("account")}}
	for _, input := range f.Fields {
		if input.Type != "file" {
			inputs = append(inputs, hidden{Name: input.Name, Value: input.Value})
		}
	}
	return inputs, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %s", inputs, file.SHA256)))
}

func (f *form) keepForm(file paytype.StatementFile, path string) (*keepForm, error) {
	inputs, digest := f.previewed(file)
	keep := &keepForm{URL: f.URL, Hidden: append(inputs, hidden{Name: "previewed", Value: digest})}
	if path == "" {
		return keep, nil
	}
	info, err := os.Stat(path)
	if keep.AskFile = err == nil && info.Size() > maxCarried; err != nil || keep.AskFile {
		return keep, err
	}
	content, err := os.ReadFile(path)
	keep.Hidden = append(keep.Hidden, hidden{Name: "name", Value: file.Name}, hidden{Name: "carried", Value: base64.StdEncoding.EncodeToString(content)})
	return keep, err
}
