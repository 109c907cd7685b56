package console

import (
	"errors"
	"net/http"

	"github.com/payonce/payonce/sdk"
)

// attemptView is an attempt to pay, with what its provider last said.
type attemptView struct {
	sdk.Attempt
	Badge badge
	Said  detail
}

func (l locale) attemptViews(attempts []sdk.Attempt) []attemptView {
	var views []attemptView
	for _, a := range attempts {
		view := attemptView{Attempt: a, Badge: l.badge("attempt", string(a.State))}
		if a.Answer != nil {
			if view.Said = l.providerAnswer(a.Answer.Detail); view.Said.Text == "" {
				view.Said.Text = l.term("verdict", string(a.Answer.Verdict))
			}
		}
		views = append(views, view)
	}
	return views
}

type settledPage struct {
	frame
	Buttons []button
}

// ask has the workers ask the providers about every attempt and payment of an order.
func (v *visit) ask() error {
	if !v.access.can(ActionCheck) {
		return errNotAllowed
	}
	ctx, name, merchant := v.r.Context(), v.param("order"), v.param("merchant")
	timeline, err := v.client.Timeline(ctx, sdk.TimelineQuery{Search: name, Scope: v.access.scopeOf(merchant)})
	if err != nil {
		return err
	}
	if timeline.Status == nil || len(timeline.Status.Attempts) == 0 {
		return errNoPage
	}
	asked, err := v.askAbout(*timeline.Status, sdk.Decision{By: v.access.User, Why: v.say("ask.why"), Scope: v.access.scope()})
	back := v.orderLink(name, merchant, "trail", v.param("trail"))
	switch {
	case err != nil:
		return err
	case asked == 0:
		// An answer that cannot come is not promised.
		return v.render(http.StatusOK, "settled", &settledPage{frame: frame{Title: name}, Buttons: []button{
			{Label: v.say("action.check_id"), URL: v.mount.link("/check"), Primary: true}, {Label: v.say("ask.back"), URL: back},
		}})
	default:
		return v.redirect(back)
	}
}

func (v *visit) askAbout(status sdk.OrderStatus, decision sdk.Decision) (asked int, err error) {
	askFor := func(account, transactionID string) {
		asked++
		err = errors.Join(err, v.client.RequestCheck(v.r.Context(), account, sdk.Ref{TransactionID: transactionID}, decision))
	}
	if status.Reference != "" {
		asked, err = v.client.RequestOrderCheck(v.r.Context(), status.OrderRef, decision)
	} else {
		// A transaction that belongs to no order.
		for _, a := range status.Attempts {
			if a.State != sdk.AttemptPaid {
				askFor(a.AccountKey, a.TransactionID)
			}
		}
	}
	// The provider may contradict a settled payment. An imported one was never its word.
	for _, p := range status.Payments {
		if p.BroughtMoney() && p.TransactionID != "" && p.Source != sdk.SourceImport {
			askFor(p.AccountKey, p.TransactionID)
		}
	}
	return asked, err
}
