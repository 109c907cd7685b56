package trial

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/adapters/recording"
	"github.com/payonce/payonce/internal/wiretap"
	"github.com/payonce/payonce/sdk/paytype"
)

const maskedURL = recording.MaskedURL

// The names of fields, by what they hold.
var (
	secretField   = regexp.MustCompile(`(?i)secret|token|key|cle|hash|pass|sign|auth|credential|pin|otp`)
	personalField = regexp.MustCompile(`(?i)name|nom|phone|tel|mobile|msisdn|mail|customer|client|payer|payeur|buyer|user|sender|holder|titulaire|owner|address|adresse|city|ville|card|account|compte|birth`)
	enumField     = regexp.MustCompile(`((^|[/_\[-])(?i:status|statut|state|etat|type|kind|mode|currency|devise|unit|event|error|result)|[a-z](Status|State|Type|Mode|Currency))]?$`)
	codeField     = regexp.MustCompile(`(?i)(response|status|error|result|details)[/_-]?code$`)
	bareCode      = regexp.MustCompile(`(?i)^/?code$`)

	// plainSetting names the free text that says how to read an answer, and not whose it is.
	plainSetting = regexp.MustCompile(`(^|_)(mode|currency|country|language|environment|version)$|^reference_key$`)
)

// The values that say something of the protocol, and nothing of a person.
var (
	oneWord     = regexp.MustCompile(`^([a-z][a-z_.-]{0,39}|[A-Z][A-Z_.-]{0,39})$`)
	shortNumber = regexp.MustCompile(`^-?\d{1,6}(\.\d{1,4})?$`)
	shortCode   = regexp.MustCompile(`^\d{1,3}$`)
	timestamp   = regexp.MustCompile(`^\d{2,4}[-/]\d\d[-/]\d{2,4}[T ]\d\d:[\d:.+Z -]+$`)
)

// masker knows no provider, so it masks every value that it has no reason to keep. The
// names of fields stay, and so does each value's shape.
type masker struct {
	// public are the values that the adapter reported or sent, and its settings that are a choice.
	public map[string]bool

	// secrets and payer, which is in lower case, are masked even where they look harmless.
	secrets, payer []string
}

func (m *masker) addPayer(details ...string) {
	for word := range strings.FieldsSeq(strings.ToLower(strings.Join(details, " "))) {
		if len(word) > 2 {
			m.payer = append(m.payer, word)
		}
	}
}

// settings masks all free text, since an adapter may not have tagged a secret. An answer
// that repeats a setting is masked alike, so the two still match in a replay.
func (m *masker) settings(protocol plugin.Protocol, values plugin.Values) plugin.Values {
	masked := plugin.Values{}
	for _, setting := range protocol.Settings {
		for _, value := range values[setting.Key] {
			switch {
			case strings.Contains(value, "://"):
				value = maskedURL
			case setting.Secret, !plainSetting.MatchString(setting.Key) && (setting.FreeText || !isChoice(value)):
				m.secrets, value = append(m.secrets, value), recording.Blank(value)
			case setting.FreeText, oneWord.MatchString(value):
				m.public[value] = true
			}
			masked[setting.Key] = append(masked[setting.Key], value)
		}
	}
	return masked
}

// isChoice tells a switch, a duration, a count or a word from a PIN, or a key with a type of its own.
func isChoice(value string) bool {
	_, noSwitch := strconv.ParseBool(value)
	_, noDuration := time.ParseDuration(value)
	return noSwitch == nil || noDuration == nil || shortCode.MatchString(value) || oneWord.MatchString(value)
}

// learnSent keeps the words and numbers of a request, such as a merchant's code.
func (m *masker) learnSent(request string) {
	_, _ = m.json(request, "", func(path, value string) string { // other bodies teach nothing
		if (oneWord.MatchString(value) || shortNumber.MatchString(value)) && !secretField.MatchString(path) && !personalField.MatchString(path) && !m.isPrivate(value) {
			m.public[value] = true
		}
		return value
	})
}

func (m *masker) isPrivate(value string) bool {
	return m.withoutSecrets(value) != value || slices.ContainsFunc(m.payer, func(word string) bool { return strings.Contains(strings.ToLower(value), word) })
}

func (m *masker) learn(step recording.Step, outcome recording.Outcome) {
	t := outcome.Transaction
	m.addPayer(t.Payer.Name, t.Payer.Email, t.Payer.Phone)
	if token := outcome.Creation.Token; token != "" {
		m.secrets = append(m.secrets, token)
	}
	public := []string{outcome.Creation.TransactionID, t.TransactionID, t.Reference, t.ProviderStatus, t.Receipt}
	for _, value := range outcome.Creation.Data {
		public = append(public, m.withoutSecrets(value))
	}
	if t.Amount != nil {
		public = append(public, t.Amount.Currency, t.Amount.Decimal(), t.Amount.Decimal()+".0", t.Amount.Decimal()+".00", t.Amount.Decimal()+"00")
	}
	if !t.PaidAt.IsZero() {
		public = append(public, strconv.FormatInt(t.PaidAt.Unix(), 10), strconv.FormatInt(t.PaidAt.UnixMilli(), 10))
	}
	if step.Create != nil {
		public = append(public, step.Create.Reference, step.Create.Amount.Currency, step.Create.Amount.Decimal())
		for _, call := range step.Calls {
			m.learnSent(call.Request)
		}
	}
	if step.Fetch != nil {
		public = append(public, step.Fetch.TransactionID, step.Fetch.Reference)
	}
	for _, value := range public {
		m.public[value] = true
	}
}

func (m *masker) step(step recording.Step) recording.Step {
	if step.Create != nil {
		r := *step.Create
		if r.ReturnURL != "" {
			r.ReturnURL, r.CancelURL = maskedURL, maskedURL
		}
		if r.WebhookURL != "" {
			r.WebhookURL = maskedURL
		}
		r.Payer = paytype.Buyer{FirstName: recording.Blank(r.Payer.FirstName), LastName: recording.Blank(r.Payer.LastName), Email: recording.Blank(r.Payer.Email), Phone: recording.Blank(r.Payer.Phone)}
		step.Create = &r
	}
	step.Fetch, step.Close = m.query(step.Fetch), m.query(step.Close)
	if w := step.Webhook; w != nil {
		step.Webhook = &recording.Webhook{
			Method: w.Method, SubPath: recording.Blank(w.SubPath), Query: m.body(w.Query), Header: m.header(w.Header), Body: m.body(w.Body), Declared: w.Declared,
		}
	}
	step.Calls = slices.Clone(step.Calls)
	for i, c := range step.Calls {
		step.Calls[i] = wiretap.Call{
			Method: c.Method, Path: m.path(c.Path), Query: m.body(c.Query), Request: m.body(c.Request),
			StatusCode: c.StatusCode, ContentType: c.ContentType, Answer: m.body(c.Answer),
		}
	}
	return step
}

// query masks a token that an adapter put in its data.
func (m *masker) query(q *paytype.StatusQuery) *paytype.StatusQuery {
	if q == nil {
		return nil
	}
	masked := *q
	masked.Data = maps.Clone(q.Data)
	for key, value := range masked.Data {
		if m.withoutSecrets(value) != value {
			masked.Data[key] = recording.Blank(value)
		}
	}
	return &masked
}

// path keeps the route and the payment's ids. Anything else may be a session or a customer.
func (m *masker) path(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if !m.public[segment] && (!routeWord.MatchString(segment) || m.isPrivate(segment)) {
			segments[i] = recording.Blank(segment)
		}
	}
	return strings.Join(segments, "/")
}

func (m *masker) header(header http.Header) http.Header {
	masked := header.Clone()
	for name, values := range masked {
		for i, value := range values {
			if name != "Content-Type" && name != "User-Agent" {
				values[i] = m.value(name, value)
			}
		}
	}
	return masked
}

func (m *masker) withoutSecrets(text string) string {
	for _, secret := range m.secrets {
		// A very short one turns up inside other words by chance.
		if len(secret) > 3 || text == secret {
			text = strings.ReplaceAll(text, secret, recording.Blank(secret))
		}
	}
	return text
}

// name masks a field's name only where it is data, as in an object keyed by phone number.
func (m *masker) name(name string) string {
	switch {
	case m.public[name]:
		return name
	case dataAsName.MatchString(name):
		return recording.Blank(name)
	default:
		return m.withoutSecrets(name)
	}
}

var (
	// dataAsName finds a number, an address, and the scattered digits of a token.
	dataAsName = regexp.MustCompile(`\d{6}|[@\s]|\d[A-Za-z]+\d+[A-Za-z]+\d|[A-Za-z\d]{40}`)
	routeWord  = regexp.MustCompile(`^[A-Za-z][A-Za-z_.-]{0,29}\d?(\.\d)?$`)

	// formShape wants a name in each pair, and a value in one: base64 ends in "=" too.
	formShape = regexp.MustCompile(`^([\w%.\[\]-]+=[^&\s]*(&|$))+$`)
	formValue = regexp.MustCompile(`=[^=&]`)
)

// value masks what is in a field, whose path has the names of the fields around it too.
func (m *masker) value(path, value string) string {
	switch {
	case m.public[value]:
		return value
	case strings.HasPrefix(value, "{"):
		// Some providers put JSON in a form's field, or in a string.
		if masked, err := m.json(value, path, m.value); err == nil {
			return masked
		}
	case m.withoutSecrets(value) != value:
	case isEnum(path, value), isRecent(value) && !personalField.MatchString(path):
		return value
	}
	if strings.Contains(value, "://") {
		return maskedURL
	}
	return recording.Blank(value)
}

func isEnum(path, value string) bool {
	if strings.HasSuffix(strings.ToLower(strings.TrimRight(path, "]")), "state") && personalField.MatchString(path) {
		return false // part of an address
	}
	switch {
	case enumField.MatchString(path):
		return oneWord.MatchString(value) || shortCode.MatchString(value)
	case codeField.MatchString(path):
		return oneWord.MatchString(value) || shortNumber.MatchString(value)
	default:
		// A bare code may be a customer's, unless it is one of a few hundred, or reads like "not-found".
		return bareCode.MatchString(path) && (shortCode.MatchString(value) || oneWord.MatchString(value) && strings.ContainsAny(value, "-_"))
	}
}

// isRecent tells a payment's times, which an adapter parses, from a date of birth.
func isRecent(value string) bool {
	year := time.Now().Year()
	return timestamp.MatchString(value) && slices.ContainsFunc([]int{year - 1, year, year + 1}, func(y int) bool { return strings.Contains(value[:10], strconv.Itoa(y)) })
}

// body masks JSON or a form field by field, and anything else whole.
func (m *masker) body(body string) string {
	if masked, err := m.json(body, "", m.value); err == nil {
		return masked
	}
	form, err := url.ParseQuery(strings.TrimSpace(body))
	if err != nil || !formShape.MatchString(strings.TrimSpace(body)) || !formValue.MatchString(strings.TrimSpace(body)) {
		return recording.Blank(body)
	}
	masked := url.Values{}
	for name, values := range form {
		for _, value := range values {
			masked.Add(m.name(name), m.value(name, value))
		}
	}
	return masked.Encode()
}

// json masks a body, or the value of the field at outer.
func (m *masker) json(body, outer string, mask func(path, value string) string) (string, error) {
	var out bytes.Buffer
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	decoder, encoder := jsontext.NewDecoder(strings.NewReader(body), lenient...), jsontext.NewEncoder(&out, lenient...)
	// Beside a status, a code is that status as a number.
	var head struct{ Status string }
	_ = json.Unmarshal([]byte(body), &head) // any other shape has no status
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return strings.TrimSpace(out.String()), nil
		} else if err != nil {
			return "", err
		}
		// Reading the pointer would void a token that is not cloned.
		token = token.Clone()
		path := outer + string(decoder.StackPointer())
		if path == "/code" && head.Status != "" {
			path = "/status_code"
		}
		switch within, read := decoder.StackIndex(decoder.StackDepth()); {
		case token.Kind() == '"' && within == '{' && read%2 == 1:
			err = encoder.WriteToken(jsontext.String(m.name(token.String())))
		case token.Kind() == '"':
			err = encoder.WriteToken(jsontext.String(mask(path, token.String())))
		case token.Kind() == '0':
			// Masking turns an exponent's letter into an x.
			err = encoder.WriteValue(jsontext.Value(strings.ReplaceAll(strings.ToLower(mask(path, token.String())), "x", "e")))
		default:
			err = encoder.WriteToken(token)
		}
		if err != nil {
			return "", err
		}
	}
}
