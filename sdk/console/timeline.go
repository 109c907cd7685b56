package console

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/payonce/payonce/internal/shopevent"
	"github.com/payonce/payonce/sdk"
)

const (
	maxShownBody = 32 << 10

	// Indenting grows with the square of the depth, which the sender chooses.
	maxIndentedContainers = 32
)

type timelinePage struct {
	frame
	Notice             *notice
	NextCase           string
	Answer             answer
	AskURL, RefreshURL string
	Buttons            []button

	// Late means that the visitor's form came after its case had closed.
	Late bool

	// Known is the refund that the visitor's form would have repeated.
	Known string

	// Case is the one that the answer speaks of.
	Case       *caseView
	OtherCases []caseView
	Dismissed  []closedView

	// Forged means that a webhook about an order that is not paid was refused.
	Forged bool

	// Test means that one of the payments is not real.
	Test bool

	Metadata  map[string]string
	Attempts  []attemptView
	Payments  []paymentView
	Events    []eventView
	Truncated bool

	// Untold are the events that the shop behind a server has not accepted.
	Untold  []sdk.OpenTask
	Similar candidates
}

type eventView struct {
	sdk.Event
	detail
	Payload *payload

	// URL leads from a list to the payment that the event names.
	URL string
}

// payload is a webhook as the audit log keeps it: masked by its adapter.
type payload struct {
	Head, Body, From, SHA256 string
	Size                     int
	Kept, Cut                bool
}

func (v *visit) timeline(search string, timeline sdk.Timeline, similar candidates) error {
	// By its case's id, the SDK finds an unreadable webhook without the rest of its order.
	if cases := timeline.Cases; len(cases) == 1 && cases[0].ID == search {
		if c := v.caseView(cases[0], v.param("trail")); c.Name != search {
			return v.redirect(c.URL)
		}
	}

	page := &timelinePage{frame: frame{Title: search, Search: search}, Similar: similar, Truncated: timeline.Truncated}
	if timeline.Status == nil {
		v.offerChoice(page, timeline)
	} else if err := v.showOrder(page, timeline); err != nil {
		return err
	}
	return v.render(http.StatusOK, "timeline", page)
}

// offerChoice is for a name that leads to several merchants or orders.
func (v *visit) offerChoice(page *timelinePage, timeline sdk.Timeline) {
	if len(timeline.Merchants) > 1 {
		page.Answer = answer{Tone: toneNeutral, Sentence: v.say("answer.several"), Advice: v.say("answer.several.advice")}
		for _, merchant := range timeline.Merchants {
			page.Buttons = append(page.Buttons, button{Label: merchant, URL: v.with("merchant", merchant)})
		}
		return
	}
	page.Answer = answer{Tone: toneNeutral, Sentence: v.say("answer.several_orders"), Advice: v.say("answer.several_orders.advice")}
	for _, reference := range timeline.Orders {
		page.Buttons = append(page.Buttons, button{Label: reference, URL: v.with("q", reference)})
	}
}

func (v *visit) showOrder(page *timelinePage, timeline sdk.Timeline) (err error) {
	if err := v.tell(page, timeline); err != nil {
		return err
	}
	page.Metadata = timeline.Status.Metadata
	if link, err := v.linkOf(timeline.Status.OrderRef); err == nil {
		page.Buttons = append(page.Buttons, button{Label: v.say("links.one"), URL: v.linkPage("/links/order", link.OrderRef)})
	} else if problemOf(err) == errServerFault {
		return err
	}
	if page.Dismissed, err = v.dismissals(timeline); err != nil {
		return err
	}
	if v.param("trail") != "" || (page.Notice != nil && page.Notice.Fresh) {
		page.NextCase, err = v.nextCase(timeline.Cases)
	}
	return err
}

func (v *visit) tell(page *timelinePage, timeline sdk.Timeline) error {
	o := *timeline.Status
	page.Title = cmp.Or(o.Reference, page.Title)
	page.Answer, page.Notice, page.Attempts = v.answer(o), v.notice(timeline), v.attemptViews(o.Attempts)
	if i := slices.IndexFunc(timeline.Refunds, func(r sdk.Refund) bool { return r.ID == v.param("known") }); i >= 0 {
		page.Known, page.Notice = v.refundStory(timeline.Refunds[i]), nil
	}
	page.Late = v.param("late") != "" && !slices.ContainsFunc(timeline.Cases, func(c sdk.Case) bool { return c.ID == v.param("late") })
	page.Forged = o.State != sdk.OrderPaid && slices.ContainsFunc(timeline.Events, func(e sdk.Event) bool { return e.Verdict == sdk.VerdictNotAuthentic })

	about := page.Answer.about
	for _, open := range timeline.Cases {
		c, err := v.pricedView(open, v.param("trail"))
		if err != nil {
			return err
		}
		if c.ID == about.ID {
			page.Case, page.Buttons = &c, c.Buttons
			page.Answer.Advice = cmp.Or(page.Answer.Advice, c.Advice)
		} else {
			page.OtherCases = append(page.OtherCases, c)
		}
	}
	for _, p := range timeline.Payments {
		view := v.paymentView(p, timeline)
		// The ways to give it back stand beside the other ways to close its case.
		if (p.State != sdk.StateCredited || about.Kind == sdk.CaseRefund) && p.AccountKey == about.AccountKey && p.TransactionID == about.TransactionID {
			page.Buttons, view.Buttons = append(page.Buttons, view.Buttons...), nil
		}
		page.Payments, page.Test = append(page.Payments, view), page.Test || p.Test
	}

	switch {
	case !v.access.can(ActionCheck):
	case len(o.Attempts) > 0:
		page.AskURL = v.mount.link("/ask", "order", page.Search, "merchant", o.Merchant, "trail", v.param("trail"))
	default:
		page.Buttons = append(page.Buttons, button{Label: v.say("action.check_id"), URL: v.mount.link("/check")})
	}
	if page.Answer.Tone == toneBusy || slices.ContainsFunc(timeline.Events, func(e sdk.Event) bool { return e.Verdict == sdk.VerdictWaiting }) {
		page.RefreshURL = v.with("", "")
	}
	for _, task := range timeline.Tasks {
		if task.Type == shopevent.TaskType {
			task.LastError = v.failure(task.Type + ": " + task.LastError).Cause
			page.Untold = append(page.Untold, task)
		}
	}
	for _, event := range timeline.Events {
		page.Events = append(page.Events, v.eventView(event))
	}
	return nil
}

func (l locale) eventView(e sdk.Event) eventView {
	// A link is only filed under an account.
	if e.Verdict == sdk.VerdictLinkCreated || e.Verdict == sdk.VerdictLinkCancelled {
		e.Account = ""
	}
	return eventView{Event: e, detail: l.eventDetail(e), Payload: newPayload(e.Request)}
}

func newPayload(r *sdk.LoggedRequest) *payload {
	if r == nil {
		return nil
	}
	var head strings.Builder
	head.WriteString(r.Method + " /" + r.SubPath)
	if r.Query != "" {
		head.WriteString("?" + r.Query)
	}
	head.WriteString("\n")
	_ = r.Header.Write(&head) // A Builder cannot fail.

	body := r.Body[:min(len(r.Body), maxShownBody)]
	p := &payload{
		Head: readable(head.String()), Size: r.BodySize, SHA256: hex.EncodeToString(r.BodySHA256),
		Kept: r.Body != nil || r.BodySize == 0, Cut: len(body) < len(r.Body),
	}
	var indented bytes.Buffer
	if bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) <= maxIndentedContainers && json.Indent(&indented, body, "", "  ") == nil {
		body = indented.Bytes()
	}
	p.Body = readable(string(body))
	if r.ClientAddr.IsValid() {
		p.From = r.ClientAddr.String()
	}
	return p
}

func readable(s string) string { return strings.TrimSpace(strings.ToValidUTF8(s, "\uFFFD")) }
