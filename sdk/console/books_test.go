package console_test

import (
	"bytes"
	"html"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/console"
)

var accountant = console.Access{User: "accountant-1", Merchants: []string{"boutique"}, Actions: []console.Action{console.ActionReconcile, console.ActionAssign}}

// upload previews a statement and keeps it.
func (s *shop) upload(file string, changes ...string) page {
	s.t.Helper()
	preview := s.preview(file, changes...)
	if preview.status != http.StatusOK {
		return preview
	}
	return s.preview("", hiddenFields(preview)...)
}

func hiddenFields(p page) (fields []string) {
	for _, input := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(p.html, -1) {
		fields = append(fields, input[1], html.UnescapeString(input[2]))
	}
	return fields
}

// preview sends a statement of 14 March. changes are names and values in turn.
func (s *shop) preview(file string, changes ...string) page {
	s.t.Helper()
	fields := map[string]string{
		"account": wave, "from": "2026-03-14", "until": "2026-03-14", "zone": "UTC", "columns": "id=Id, transaction=Id, time=Date, gross=Montant, fee=Frais",
	}
	for i := 0; i < len(changes); i += 2 {
		fields[changes[i]] = changes[i+1]
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, value := range fields {
		require.NoError(s.t, form.WriteField(name, value))
	}
	if file != "" {
		part, err := form.CreateFormFile("statement", "relevé.csv")
		require.NoError(s.t, err)
		_, err = part.Write([]byte(file))
		require.NoError(s.t, err)
	}
	require.NoError(s.t, form.Close())
	r := httptest.NewRequest(http.MethodPost, prefix+"/reconcile", &body)
	r.Header.Set("Content-Type", form.FormDataContentType())
	return answerTo(s.t, s.console, r)
}

const (
	agreeing  = "Id;Date;Montant;Frais\r\nT-1;2026-03-14 10:30:00;5000;50\r\n"
	differing = agreeing + "T-2;2026-03-14 10:40:00;7000;70\r\n"
)

func TestAStatementIsComparedAndItsStrayPaymentAssigned(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 5000))
	s.Clock.Add(48 * time.Hour)
	s.signIn(accountant)
	month := func() page { return s.open(prefix + "/books?account=" + wave) }
	assert.Contains(t, s.open(month().link("Upload a statement")).html, `value="2026-03-16"`)

	assert.Regexp(t, "Both sides agree.*nothing was stored.*Net 4 950 FCFA", s.preview(agreeing).text())
	assert.Contains(t, month().text(), "14 Mar Not checked 5 000 FCFA")
	s.upload(agreeing)
	assert.Contains(t, month().text(), "14 Mar Agrees 5 000 FCFA 5 000 FCFA 50 FCFA")
	assert.Contains(t, s.open(prefix).text(), "Fees 50 FCFA Net 4 950 FCFA")

	assert.Equal(t, "There is 1 difference.", s.upload(differing).answer())
	assert.Regexp(t, "What differs.*T-2 .*— 7 000 FCFA 14 Mar 2026 at 10:40.*14 Mar Differs 1 5 000 FCFA 12 000 FCFA", month().text())
	assert.NotContains(t, s.open(prefix+"/books?month=2026-02&account="+wave).text(), "What differs")

	form := s.open(s.open(month().link("T-2")).link("Assign to an order"))
	assign := url.Values{"order": {"ORD-2"}, "why": {"The customer showed the receipt"}}
	assert.Contains(t, s.submit(form, assign).text(), "No order “ORD-2” is on record")
	assign.Set("confirmed", "ORD-2")
	s.signIn(admin)
	assert.Equal(t, http.StatusForbidden, s.submit(form, assign).status)
	s.signIn(accountant)
	assert.Contains(t, s.follow(s.submit(form, assign)).text(), "The payment was assigned. By accountant-1")
	assert.Contains(t, s.follow(s.submit(form, assign)).text(), "already closed")
	assert.Equal(t, []int64{7000}, s.credits("ORD-2"))
}

func TestADifferenceIsToldInTheReadersLanguageAndZone(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.console = s.newConsole(console.Config{Prefix: prefix, Location: time.FixedZone("WAT", 3600)})
	s.notify(wave, paid("T-1", "OTHER-AMOUNT", 4000))
	s.notify(wave, paid("T-9", "NOT-LISTED", 5000))
	s.Clock.Add(72 * time.Hour)
	s.signIn(accountant)
	assert.Contains(t, s.open(s.preview(agreeing).link("NOT-LISTED")).answer(), "5 000 FCFA", "a difference with no case leads to its order")
	s.upload(agreeing, "zone", "WAT")
	assert.Contains(t, s.search("OTHER-AMOUNT", "Accept-Language", "fr").text(), "Ligne T-1 du prestataire, en date du 14 mars 2026 à 10:30.")
	assert.Contains(t, s.search("NOT-LISTED", "Accept-Language", "fr").text(), "aucune ligne autour du 14 mars 2026 à 11:30.")
}

func TestANewAccountsRowWithNoCurrencyOrIDGoesByItsReceipt(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Clock.Add(72 * time.Hour)
	s.signIn(accountant)
	const columns = "id=Id, receipt=Id, time=Date, gross=Montant"
	refused := s.upload(agreeing, "columns", columns)
	assert.Regexp(t, "give the currency.*Choose the file again.*Currency", refused.text())
	assert.Regexp(t, `type="file" required`, refused.html)
	s.upload(agreeing, "columns", columns, "currency", "fcfa")
	s.Drain()
	form := s.open(s.open(s.open(prefix + "/cases").link("T-1")).link("Assign to an order"))
	assert.Contains(t, form.text(), "Receipt T-1")
	given := url.Values{"order": {"ORD-1"}, "confirmed": {"ORD-1"}, "transaction_id": {"cos-1"}, "why": {"Seen"}}
	s.follow(s.submit(form, given))
	assert.Equal(t, http.StatusOK, s.follow(s.submit(form, given)).status, "sent twice")
	assert.Equal(t, []int64{5000}, s.credits("ORD-1"))
}

func TestAnUploadThatCannotBeUsedSaysWhy(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	assert.Equal(t, http.StatusForbidden, s.upload(agreeing).status)
	s.signIn(accountant)
	for complaint, p := range map[string]page{
		"ends before it begins": s.upload(agreeing, "from", "2026-03-15"),
		"as in 2026-01-31":      s.upload(agreeing, "until", "soon"),
		"Fill in this field":    s.upload(agreeing, "zone", ""),
		"Montant":               s.upload(strings.Replace(agreeing, "5000", "beaucoup", 1)),
		"header":                s.upload(agreeing, "columns", ""),
		"Choose the account":    s.upload(agreeing, "account", ""),
		"ledger":                s.upload(""),
	} {
		assert.Equal(t, http.StatusUnprocessableEntity, p.status, complaint)
		assert.Contains(t, p.find(`(?s)(?:role="alert"|class="error")>(.*?)</(?:p|small)>`), complaint)
	}
	assert.Equal(t, http.StatusRequestEntityTooLarge, s.upload(strings.Repeat("x", 33<<20)).status)
	assert.Equal(t, http.StatusNotFound, s.upload(agreeing, "account", rival).status)
	for path, status := range map[string]int{"?account=" + rival: http.StatusNotFound, "?month=2026-04": http.StatusBadRequest, "?month=2026-02": http.StatusOK} {
		assert.Equal(t, status, s.open(prefix+"/books"+path).status, path)
	}
	assert.Contains(t, s.open(prefix+"/cases").text(), "No open case")
}

func TestOnlyWhatWasPreviewedIsKeptAndItCanBeRemoved(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 5000))
	s.Clock.Add(48 * time.Hour)
	s.signIn(accountant)
	month := func() page { return s.open(prefix + "/books?account=" + wave) }
	assert.NotContains(t, s.open(month().link("Upload a statement")).html, " selected")

	preview := s.preview(differing)
	assert.Contains(t, preview.text(), "If it is there, assign it to an order")
	shown := hiddenFields(preview)
	for _, other := range []page{s.preview(agreeing, shown...), s.preview("", append(shown, "zone", "Africa/Douala")...)} {
		assert.Contains(t, other.text(), "nothing was stored")
	}
	before := month().text()
	assert.Contains(t, s.preview("", shown...).text(), "The statement is kept")
	assert.Regexp(t, "In our books 1 payment Received 5 000 FCFA.*At the provider 2 payments Received 12 000 FCFA.*relevé.csv.*by accountant-1", month().text())

	address := month().link("Remove")
	s.signIn(support)
	assert.Equal(t, http.StatusForbidden, s.open(address).status)
	s.signIn(console.Access{User: "rival-1", Merchants: []string{"rival"}, Actions: accountant.Actions})
	assert.Equal(t, http.StatusNotFound, s.open(address).status)
	s.signIn(accountant)
	form := s.open(address)
	assert.Equal(t, "The statement was removed.", s.submit(form, because("Wrong file")).answer())
	assert.Equal(t, http.StatusNotFound, s.submit(form, because("Wrong file")).status)
	record := regexp.MustCompile(`Statements relevé.csv.*by accountant-1: “Wrong file” `)
	assert.Equal(t, before, record.ReplaceAllString(month().text(), ""))
}

func TestAFilesRefundWaitsForSomeoneWhoMayRecordIt(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 5000))
	s.Clock.Add(48 * time.Hour)
	s.signIn(console.Access{User: "support-1", AllMerchants: true, Actions: append(console.AllActions(), console.ActionReconcile)})
	s.upload("Id;Date;Montant;Type\nT-1;2026-03-14 10:30:00;5000;V\nT-1;2026-03-14 11:30:00;-5000;R\n",
		"columns", "id=Id, transaction=Id, time=Date, gross=Montant, type=Type, payment=V, refund=R")
	assert.Regexp(t, "A listed refund that is not on record.*Your access does not let you", s.search("ORD-1").text())
	assert.Contains(t, s.open(prefix+"/refunds").text(), "No refund yet")
	assert.NotContains(t, s.search("ORD-1").text(), "In our books")
	removal := s.open(s.open(prefix + "/books?account=" + wave).link("Remove"))
	assert.Regexp(t, "lists 1 refund that is not on record.*Someone who may record refunds", removal.text())
	assert.Equal(t, http.StatusUnprocessableEntity, s.submit(removal, because("Wrong file")).status)

	s.signIn(console.Access{User: "owner-1", AllMerchants: true, Actions: []console.Action{console.ActionRecordRefund}})
	s.submit(s.formFor("ORD-1", "Record a refund"), url.Values{"refunded": {"5000"}, "channel": {"provider"}, "why": {"Seen"}})
	s.Drain()
	assert.NotContains(t, s.open(prefix+"/cases").text(), "A listed refund")
	assert.Contains(t, s.open(prefix+"/payments").text(), "ORD-1 5 000 FCFA Refunded")
	assert.Contains(t, s.open(prefix+"/payments?state=refunded").text(), "ORD-1 5 000 FCFA Refunded")
	assert.Regexp(t, "Paid 14 Mar 2026 at 10:30.*14 Mar 2026 at 11:30 · ", s.search("ORD-1").text())
	refunds := s.open(s.open(prefix + "/payments?from=2026-03-14&until=2026-03-14").link("Refunds"))
	assert.Regexp(t, "Refunded 5 000 FCFA.*ORD-1 5 000 FCFA Done.*14 Mar 2026 at 11:30", refunds.text())
	assert.Regexp(t, "^\uFEFFRemboursé le;.*\r\n2026-03-14 11:30:00;.*;5000;XOF;", s.open(refunds.link("Download CSV"), "Accept-Language", "fr").html)
}

func TestAPreviewSaysWhatItsFileDoesNotProve(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 5000))
	s.Clock.Add(96 * time.Hour)
	s.signIn(accountant)
	assert.Contains(t, s.upload(agreeing, "from", "2026-03-13", "until", "2026-03-16").text(), "not checked: 13 Mar 2026, 15 Mar 2026 to 16 Mar 2026.")

	elsewhen := s.preview(agreeing, "from", "2026-02-01", "until", "2026-02-28").text()
	assert.Contains(t, elsewhen, "no row in this period")
	assert.NotContains(t, elsewhen, "Keep it")

	refused := s.preview(strings.Replace(agreeing, ";50\r", ";60\r", 1)).text()
	assert.Regexp(t, `Row T-1 has a fee of 60 XOF here, and of 50 XOF in statement stmt-\w+ \(relevé.csv\)`, refused)
	assert.NotContains(t, refused, "invalid")
}
