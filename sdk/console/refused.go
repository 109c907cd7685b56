package console

import (
	"cmp"
	"net/http"

	"github.com/payonce/payonce/sdk"
)

// refusedPerPage is small, since each comes with its request.
const refusedPerPage = 20

type refusedPage struct {
	frame
	Pickers  []picker
	Filtered bool
	Events   []eventView
	Pager    pager
}

// refused lists the webhooks that were not answered 200.
func (v *visit) refused() error {
	list, err := v.client.RefusedWebhooks(v.r.Context(), sdk.WebhookQuery{
		Scope: v.access.scopeOf(v.param("merchant")), Account: v.param("account"), Cursor: v.param("cursor"), Limit: refusedPerPage,
	})
	if err != nil {
		return err
	}
	page := &refusedPage{frame: frame{Title: v.say("refused.title"), Section: "home"}, Filtered: v.isFiltered(), Pager: v.pager(list.Previous, list.Next)}
	for _, webhook := range list.Items {
		view := v.eventView(webhook.Event)
		if webhook.Requests > 1 {
			view.Text, view.Cause, view.Payload = v.count("refused.counted", webhook.Requests), "", nil
		}
		if name := cmp.Or(webhook.TransactionID, webhook.Reference); name != "" {
			view.URL = v.orderLink(name, v.param("merchant"))
		}
		page.Events = append(page.Events, view)
	}
	if page.Pickers, err = v.accountPickers(); err != nil {
		return err
	}
	return v.render(http.StatusOK, "refused", page)
}
