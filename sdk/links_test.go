package sdk_test

import (
	"context"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/sdk/sdktest"
)

const term = 150_000

var theOrder = sdk.OrderRef{Reference: "O"}

// newSchool is a till with payment links, whose app notes what each credit leaves to pay.
func newSchool(t *testing.T, adjust ...func(*rig)) (*rig, *till) {
	t.Helper()
	return newTill(t, append([]func(*rig){func(r *rig) {
		r.config.Links.URL = "https://shop.example/pay/"
		r.worker.OnSuccess = func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			if err := credit(ctx, tx, p); err != nil || !p.Part {
				return err
			}
			return tell(ctx, tx, "left", p.Remaining.Decimal())
		}
	}}, adjust...)...)
}

func termIn(minimumPart int64) sdk.LinkRequest {
	return sdk.LinkRequest{Reference: "O", Amount: sdk.XOF(term), MinimumPart: sdk.XOF(minimumPart), Description: "First term", Accounts: []string{"a"}}
}

// link returns the token of a link.
func (r *rig) link(request sdk.LinkRequest) string {
	r.t.Helper()
	link, err := r.Client.CreateLink(r.t.Context(), request)
	require.NoError(r.t, err)
	return path.Base(link.URL)
}

func (r *rig) tryPart(token string, francs int64) (sdk.Link, error) {
	return r.Client.PayLink(r.t.Context(), token, sdk.LinkPayment{Account: "a", Amount: sdk.XOF(francs)})
}

func (r *rig) startPart(token string, francs int64) hook {
	r.t.Helper()
	attempt, err := r.tryPart(token, francs)
	require.NoError(r.t, err)
	return paying(attempt, francs)
}

func paying(attempt sdk.Link, francs int64) hook {
	return hook{id: attempt.TransactionID, ref: attempt.Reference, amount: fmt.Sprint(francs), status: sdk.StatusSucceeded}
}

func (r *rig) visit(token string) sdk.LinkVisit {
	r.t.Helper()
	visit, err := r.Client.VisitLink(r.t.Context(), token)
	require.NoError(r.t, err)
	return visit
}

func (r *rig) requireOrder(state sdk.OrderState, remaining int64) {
	r.t.Helper()
	order, err := r.Client.OrderStatus(r.t.Context(), theOrder)
	require.NoError(r.t, err)
	require.Equal(r.t, state, order.State)
	require.Equal(r.t, sdk.XOF(remaining), order.Remaining)
}

func (r *rig) refundAll(id string) {
	r.t.Helper()
	_, err := r.Client.RecordRefund(r.t.Context(), sdk.RefundRecord{Decision: support, Account: "a", TransactionID: id})
	require.NoError(r.t, err)
	r.Drain()
}

func TestALinkOutlastsItsAttempts(t *testing.T) {
	t.Parallel()
	r, p := newSchool(t)
	token := r.link(termIn(0))
	require.Equal(t, []sdk.Way{{Account: "a", AccountKey: "a", Label: "a"}}, r.visit(token).Ways)
	require.Empty(t, p.created, "opening it starts nothing")
	r.requireOrder(sdk.OrderPending, term)

	r.startPart(token, term)
	require.Equal(t, "https://shop.example/pay/"+token+"/return?lang=fr", p.created[0].ReturnURL)
	r.jump(time.Hour)
	r.jump(72 * time.Hour)
	r.requireOrder(sdk.OrderPending, term)
	require.Empty(t, r.told(), "a lapse is nothing")

	_, err := r.tryPart(token, 50_000)
	require.ErrorContains(t, err, "Amount must be at least 150000 XOF")
	_, err = r.Client.Start(t.Context(), checkoutOf(50_000))
	require.ErrorContains(t, err, "the price on the order's payment link")

	r.settle(r.startPart(token, term))
	require.Equal(t, sdk.LinkPaid, r.visit(token).Link.State)
	require.Equal(t, token, r.link(termIn(0)))
	require.Empty(t, r.told(), "a whole payment is no part")

	r.refundAll("T2")
	require.Equal(t, sdk.LinkRefunded, r.visit(token).Link.State)
	_, err = r.tryPart(token, term)
	require.ErrorIs(t, err, sdk.ErrWithdrawn, "a refund never reopens a link")
	r.requireOrder(sdk.OrderRefunded, 0)
}

func TestRepeatingTheCallForALink(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t)
	tokens := atOnce(6, func(int) string {
		link, _ := r.Client.CreateLink(t.Context(), termIn(0))
		return path.Base(link.URL)
	})
	token := tokens[0]
	require.Len(t, token, 26)
	require.Equal(t, []string{token, token, token, token, token, token}, tokens)

	dated := sdk.LinkRequest{Reference: "O", Amount: sdk.XOF(term), ExpiresAt: r.Clock.Now().Add(time.Hour)}
	require.Equal(t, token, r.link(dated))
	require.Equal(t, "First term", r.visit(token).Link.Description, "what is left out stays")
	require.WithinDuration(t, dated.ExpiresAt, r.visit(token).Link.ExpiresAt, time.Microsecond)

	cheaper := sdk.LinkRequest{Reference: "O", Amount: sdk.XOF(15_000)}
	_, err := r.Client.CreateLink(t.Context(), cheaper)
	require.ErrorIs(t, err, sdk.ErrDeclarationConflict)

	old := r.startPart(token, term)
	require.NoError(t, r.Client.CancelLink(t.Context(), theOrder, support))
	r.requireOrder(sdk.OrderCancelled, term)
	next := r.link(cheaper)
	require.NotEqual(t, token, next)
	require.Equal(t, sdk.LinkVisit{Link: r.visit(token).Link}, r.visit(token), "the old token tells nothing of the new link")
	require.Equal(t, sdk.LinkCancelled, r.visit(token).Link.State)
	_, err = r.tryPart(token, term)
	require.ErrorIs(t, err, sdk.ErrWithdrawn)

	r.settle(old)
	r.onlyCase(sdk.CaseHeld, sdk.ReasonWithdrawn)
	require.True(t, r.visit(next).AwaitsPerson)
	require.Empty(t, r.visit(next).Ways)
}

func TestALinkDoesNotRepriceAStartedOrder(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t)
	r.start(checkoutOf(term))
	cheaper := sdk.LinkRequest{Reference: "O", Amount: sdk.XOF(15_000), By: "bursar"}
	_, err := r.Client.CreateLink(t.Context(), cheaper)
	require.ErrorIs(t, err, sdk.ErrDeclarationConflict)
	require.NoError(t, r.Client.Cancel(t.Context(), theOrder))
	r.link(cheaper)
	r.requireOrder(sdk.OrderPending, 15_000)
}

func TestALinkThatCouldNotBePaidIsRefused(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t, func(r *rig) { r.config.Accounts = append(r.config.Accounts, sdktest.NewAccount("theirs", "other")) })
	for complaint, edit := range map[string]func(*sdk.LinkRequest){
		"Reference is required":           func(l *sdk.LinkRequest) { l.Reference = "" },
		"Amount must be more than zero":   func(l *sdk.LinkRequest) { l.Amount.Minor = 0 },
		"a: invalid: Amount must be at":   func(l *sdk.LinkRequest) { l.Amount.Minor = 50 },
		"b: unsupported":                  func(l *sdk.LinkRequest) { l.Accounts = []string{"b"} },
		`unknown account "theirs"`:        func(l *sdk.LinkRequest) { l.Accounts = []string{"a", "theirs"} },
		`unknown account "a"`:             func(l *sdk.LinkRequest) { l.Scope = sdk.OnlyMerchants("other") },
		"Merchant is required":            func(l *sdk.LinkRequest) { l.Accounts = nil },
		"MinimumPart must be between":     func(l *sdk.LinkRequest) { l.MinimumPart = sdk.XOF(term + 1) },
		"MinimumPart is not allowed":      func(l *sdk.LinkRequest) { l.MinimumPart, l.By = sdk.XOF(500), "bursar" },
		"ExpiresAt must be in the future": func(l *sdk.LinkRequest) { l.ExpiresAt = r.Clock.Now().Add(-time.Second) },
		"ReturnURL must be a whole":       func(l *sdk.LinkRequest) { l.ReturnURL = "javascript:alert(1)" },
		"Metadata must have values of at": func(l *sdk.LinkRequest) { l.Metadata = map[string]string{"k": strings.Repeat("é", 501)} },
		"Description contains a NUL byte": func(l *sdk.LinkRequest) { l.Description = "a\x00" },
	} {
		request := termIn(0)
		edit(&request)
		_, err := r.Client.CreateLink(t.Context(), request)
		require.ErrorContains(t, err, complaint)
	}
	require.Zero(t, r.count("payonce.payment_links"))

	token := r.link(termIn(0))
	_, err := r.Client.PayLink(t.Context(), token, sdk.LinkPayment{Account: "theirs"})
	require.ErrorIs(t, err, sdk.ErrUnknownAccount)
	theirs := support
	theirs.Scope = sdk.OnlyMerchants("other")
	require.ErrorIs(t, r.Client.CancelLink(t.Context(), sdk.OrderRef{Merchant: sdk.DefaultMerchant, Reference: "O"}, theirs), sdk.ErrUnknownOrder)
	page, err := r.Client.Links(t.Context(), sdk.LinkQuery{Scope: theirs.Scope})
	require.NoError(t, err)
	require.Empty(t, page.Items)
}

func TestAProcessWithNoAccountsMakesAndListsLinks(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t)
	command := r.open(func(c *sdk.Config) { c.Accounts, c.Links = nil, sdk.LinkSettings{} })
	var urls []string
	for _, reference := range []string{"A", "B", "C"} {
		link, err := command.CreateLink(t.Context(), sdk.LinkRequest{Reference: reference, Amount: sdk.XOF(5000), By: "bursar"})
		require.NoError(t, err)
		require.Regexp(t, `^https://shop.example/pay/[A-Z2-7]{26}$`, link.URL)
		urls = append(urls, link.URL)
	}
	first, err := command.Links(t.Context(), sdk.LinkQuery{Limit: 2})
	require.NoError(t, err)
	second, err := command.Links(t.Context(), sdk.LinkQuery{Limit: 2, Cursor: first.Next})
	require.NoError(t, err)
	require.Equal(t, urls, []string{second.Items[0].URL, first.Items[1].URL, first.Items[0].URL})
	require.Contains(t, r.story("A"), "declaration link_created")
}

func TestMoneyThatOnlyNamesALinksOrderIsHeld(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t)
	token := r.link(termIn(50_000))
	r.settle(paid("X", "O"))
	r.onlyCase(sdk.CaseHeld, sdk.ReasonUndeclared)
	r.requireOrder(sdk.OrderPending, term)
	require.NotEmpty(t, r.visit(token).Ways)
}

func TestAnOrderExpiresAtItsLinksDate(t *testing.T) {
	t.Parallel()
	for _, attempts := range []int{0, 1} {
		t.Run(fmt.Sprint(attempts, " open attempts"), func(t *testing.T) {
			t.Parallel()
			r, p := newSchool(t)
			request := termIn(0)
			request.ExpiresAt = r.Clock.Now().Add(time.Minute)
			r.link(request)
			request.ExpiresAt = request.ExpiresAt.Add(48 * time.Hour)
			token := r.link(request)
			r.jump(48 * time.Hour)
			for range 2 * attempts {
				require.Equal(t, "T1", r.startPart(token, term).id, "a double click in the last minute")
			}
			require.Empty(t, r.told())

			r.Advance(2 * time.Minute)
			require.Equal(t, []string{"expired O"}, r.told())
			require.Len(t, p.closed, attempts)
			r.requireOrder(sdk.OrderExpired, term)
			require.Equal(t, sdk.LinkExpired, r.visit(token).Link.State)
			_, err := r.tryPart(token, term)
			require.ErrorIs(t, err, sdk.ErrWithdrawn)
			require.Equal(t, token, r.link(request), "a late repeat opens nothing")
			require.Zero(t, r.count("payonce.jobs"))
		})
	}
}

func TestAnOrderDoesNotExpireWhileItsProviderIsSilent(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t)
	request := termIn(0)
	request.ExpiresAt = r.Clock.Now().Add(time.Minute)
	token := r.link(request)
	lost := r.startPart(token, term)
	r.a.answer = func(context.Context, sdk.StatusQuery) (sdk.Transaction, error) {
		return sdk.Transaction{}, sdk.ErrUnavailable
	}
	r.Advance(3 * time.Minute)
	require.Empty(t, r.told())
	require.Equal(t, sdk.WaitingForProvider, r.visit(token).Order.Waiting)

	r.settle(lost)
	require.Equal(t, sdk.LinkPaid, r.visit(token).Link.State)
}

func TestALinksVisitorsCannotUseUpAnAccount(t *testing.T) {
	t.Parallel()
	r, p := newSchool(t)
	token := r.link(termIn(1000))
	for i := range int64(10) {
		r.startPart(token, 1000+i)
	}
	_, err := r.tryPart(token, 2000)
	require.ErrorIs(t, err, sdk.ErrTooManyAttempts)
	require.Equal(t, "T1", r.startPart(token, 1000).id, "an open attempt is still given out")
	require.Len(t, p.created, 10)

	other := r.open()
	for range 10 {
		r.visit(token)
		_, err := other.VisitLink(t.Context(), token)
		require.NoError(t, err)
	}
	require.Len(t, r.a.queries, 12)

	r.Clock.Add(31 * time.Minute)
	r.startPart(token, 2000)
}

func TestAVisitFindsAPaymentWhoseWebhookWasLost(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t)
	token := r.link(termIn(50_000))
	lost := r.startPart(token, 50_000)
	r.a.set(lost.id, lost.ref, sdk.StatusSucceeded, 50_000)
	visit := r.visit(token)
	require.Equal(t, sdk.OrderPartlyPaid, visit.Order.State)
	require.Equal(t, sdk.XOF(100_000), visit.Link.Remaining)
}

func TestMetadataComesBackOnThePayment(t *testing.T) {
	t.Parallel()
	var heard []map[string]string
	note := func(ctx context.Context, _ *sdk.Tx, p sdk.Payment) error {
		heard = append(heard, p.Metadata)
		return ctx.Err()
	}
	r, _ := newSchool(t, func(r *rig) { r.worker.OnSuccess, r.worker.OnFailure = note, note })
	first, second := map[string]string{"cart": "1"}, map[string]string{"cart": "2", "note": "é'\x00\"<b>"}
	order := checkoutOf(5000)
	order.Reference, order.Metadata = "P", first
	attempt := r.start(order)
	r.settle(failed(attempt.TransactionID, attempt.Reference))
	attempt = r.start(order)
	order.Metadata = second
	require.Equal(t, attempt.URL, r.start(order).URL)
	r.settle(paying(attempt, 5000))

	request := termIn(50_000)
	request.Metadata = map[string]string{"pupil": "412"}
	r.settle(r.startPart(r.link(request), 50_000))
	r.settle(paying(r.start(partOf(60_000)), 60_000))
	require.Equal(t, []map[string]string{first, second, request.Metadata, request.Metadata}, heard)
	require.Equal(t, second, r.payment("T2").Metadata)
}

func TestExpectDoesNotRepriceALinksOrder(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t)
	token := r.link(termIn(0))
	r.expect("third", "O", 50_000)
	r.settle(hook{id: "third", ref: "O", amount: "50000", status: sdk.StatusSucceeded})
	require.Equal(t, sdk.XOF(term), r.onlyCase(sdk.CaseHeld, sdk.ReasonAmountDiffers).DeclaredAmount)
	require.Equal(t, sdk.LinkOpen, r.visit(token).Link.State)

	r.expect("whole", "O", term)
	r.settle(hook{id: "whole", ref: "O", amount: fmt.Sprint(term), status: sdk.StatusSucceeded})
	r.requireOrder(sdk.OrderPaid, 0)
}

// pickyTill takes test money, and only short return URLs.
type pickyTill struct{ *till }

func (pickyTill) Describe() paytype.Description { return paytype.Description{Mode: paytype.ModeTest} }

func (pickyTill) CheckCreation(r paytype.CreationRequest) error {
	return adapters.CreationLimits{MaxURLLength: 120}.Check(r)
}

func withPickyTill(r *rig) {
	r.config.Accounts = append(r.config.Accounts, sdk.Account{Name: "picky", Provider: pickyTill{&till{stub: r.a}}})
}

func TestALinkTakesNoTestMoneyBesideRealUnlessAsked(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t, withPickyTill)
	request := termIn(0)
	request.Accounts = nil
	token := r.link(request)
	ways := r.visit(token).Ways
	require.NotEmpty(t, ways)
	for _, way := range ways {
		require.False(t, way.Test, way.Account)
	}
	_, err := r.Client.PayLink(t.Context(), token, sdk.LinkPayment{Account: "picky"})
	require.ErrorIs(t, err, sdk.ErrUnknownAccount)

	request.Accounts = []string{"picky"}
	require.True(t, r.visit(r.link(request)).Ways[0].Test)
}

func TestAPageURLThatAnAccountCannotTakeIsRefused(t *testing.T) {
	t.Parallel()
	request := termIn(0)
	request.Accounts = []string{"a", "picky"}
	r, _ := newSchool(t, withPickyTill)
	ofLength := func(n int) *sdk.Client {
		const origin = "https://shop.example/"
		return r.open(func(c *sdk.Config) { c.Links.URL = origin + strings.Repeat("p", n-len(origin)) })
	}
	_, err := ofLength(79).CreateLink(t.Context(), request)
	require.ErrorContains(t, err, "must leave out picky, which cannot send a buyer back to the page")
	require.ErrorContains(t, err, "at most 120 characters")
	_, err = ofLength(78).CreateLink(t.Context(), request)
	require.NoError(t, err)
}

func TestAnAccountThatCannotBeLoadedIsNotBlamedOnTheAmount(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t)
	down := make(chan struct{})
	close(down)
	client := r.open(func(c *sdk.Config) { c.Accounts, c.AccountSource = c.Accounts[:1], tenants{r.b, down} })
	request := termIn(10_000)

	request.Accounts = []string{"b"}
	_, err := client.CreateLink(t.Context(), request)
	require.ErrorIs(t, err, errTenantsDown)

	request.Accounts = []string{"a", "b"}
	link, err := client.CreateLink(t.Context(), request)
	require.NoError(t, err)
	pay := func(francs int64) error {
		_, err := client.PayLink(t.Context(), path.Base(link.URL), sdk.LinkPayment{Account: "a", Amount: sdk.XOF(francs)})
		return err
	}
	require.ErrorIs(t, pay(term-5), errTenantsDown, "the other account may take the rest")
	require.NoError(t, pay(50_000))
}
