package checkout

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/paytype"
)

const linkColumns = `id, token, merchant, reference, amount, currency, minimum_part, description, account_keys, return_url, metadata,
	created_at, expires_at, cancelled_at`

// CreateLink returns the order's payment link, which is the wanted one unless it has such a link already.
func (c Counter) CreateLink(ctx context.Context, wanted rules.Link, by string) (link rules.Link, err error) {
	if err := c.Accounts.Declare(ctx); err != nil {
		return link, err
	}
	choose := func(order orders.Snapshot) (err error) {
		link, err = order.LinkFor(wanted, c.Now())
		return err
	}
	err = c.underLock(ctx, wanted.Merchant, wanted.Reference, choose, func(ctx context.Context, tx *pg.Tx, order orders.Snapshot) error {
		subject, err := subjectOf(ctx, tx, link)
		if err != nil {
			return err
		}
		if link.ID == 0 {
			link, err = c.addLink(ctx, tx, order, link, c.linkEntry(subject, paytype.VerdictLinkCreated, stage.Decision{By: by, Why: link.Money().String()}))
		} else {
			err = tx.Query(`
				UPDATE payonce.payment_links SET (description, account_keys, return_url, metadata, expires_at) =
					(@description, @account_keys::text[], @return_url, @metadata, @expires_at::timestamptz)
				WHERE id = @id`, pg.Args{"expires_at": pg.OrNull(link.ExpiresAt)}, pg.Fields(link)).Run(ctx)
		}
		// A look that comes before the date is put off until then.
		if had := order.Link; err != nil || (had.ID == link.ID && !had.ExpiresAt.IsZero() && !link.ExpiresAt.Before(had.ExpiresAt)) {
			return err
		}
		return orders.LookAtLink(ctx, tx, link.Merchant, subject, link.ExpiresAt)
	})
	return link, err
}

// addLink also opens the order again.
func (c Counter) addLink(ctx context.Context, tx *pg.Tx, order orders.Snapshot, link rules.Link, entry audit.Entry) (rules.Link, error) {
	link.Token, link.CreatedAt = rand.Text(), c.Now()
	err := tx.Query(`
		WITH reopened AS (`+reopening+`reference = @reference AND merchant = @merchant)
		INSERT INTO payonce.payment_links (token, merchant, reference, amount, currency, minimum_part, description, account_keys, return_url,
			metadata, created_at, expires_at)
		VALUES (@token, @merchant, @reference, @amount, @currency, @minimum_part, @description, @account_keys, @return_url,
			@metadata, @created_at, @expires_at)
		RETURNING `+linkColumns, pg.Args{"expires_at": pg.OrNull(link.ExpiresAt)}, pg.Fields(link)).Scan(ctx, &link)
	if err != nil {
		return link, err
	}
	if err := c.setTerms(ctx, tx, order.Order, order.TermsOfLink(link)); err != nil {
		return link, err
	}
	return link, audit.Log(ctx, tx, entry)
}

func (c Counter) cancelLink(ctx context.Context, tx *pg.Tx, link rules.Link, by stage.Decision) error {
	if link.ID == 0 || !link.CancelledAt.IsZero() {
		return nil
	}
	subject, err := subjectOf(ctx, tx, link)
	if err != nil {
		return err
	}
	if err := tx.Query(`UPDATE payonce.payment_links SET cancelled_at = @now WHERE id = @id`, pg.Args{"now": c.Now(), "id": link.ID}).Run(ctx); err != nil {
		return err
	}
	return audit.Log(ctx, tx, c.linkEntry(subject, paytype.VerdictLinkCancelled, by))
}

func (c Counter) linkEntry(subject rules.Subject, verdict paytype.Verdict, by stage.Decision) audit.Entry {
	entry := c.DecisionEntry(subject, verdict, by)
	entry.Kind = paytype.EventDeclaration
	return entry
}

// subjectOf files what concerns a link under its first account, since scopes go by account.
func subjectOf(ctx context.Context, q pg.DB, link rules.Link) (rules.Subject, error) {
	offered, err := accountsOf(ctx, q, link)
	subject := rules.Subject{Reference: link.Reference}
	if len(offered) > 0 {
		subject.AccountKey, subject.Account = offered[0].Key, offered[0].Name
	}
	return subject, err
}

// accountsOf returns a link's accounts in its own order, or else all of its merchant's. Whoever
// has the link chooses among them, so a merchant that takes real money offers no test account unasked.
func accountsOf(ctx context.Context, q pg.DB, link rules.Link) ([]accounts.Record, error) {
	all, err := accounts.List(ctx, q, accounts.Scope{Merchants: []string{link.Merchant}})
	if len(link.AccountKeys) == 0 {
		if slices.ContainsFunc(all, func(a accounts.Record) bool { return !a.Test }) {
			all = slices.DeleteFunc(all, func(a accounts.Record) bool { return a.Test })
		}
		return all, err
	}
	var named []accounts.Record
	for _, key := range link.AccountKeys {
		if i := slices.IndexFunc(all, func(a accounts.Record) bool { return a.Key == key }); i >= 0 {
			named = append(named, all[i])
		}
	}
	return named, err
}

// FindLink returns the link that has a token.
func FindLink(ctx context.Context, q pg.DB, token string) (rules.Link, bool, error) {
	return pg.First[rules.Link](ctx, q.Query(`SELECT `+linkColumns+` FROM payonce.payment_links WHERE token = @token`, pg.Args{"token": token}))
}

// LinkFilter selects links; zero fields do not narrow.
type LinkFilter struct {
	// Merchants is nil for every merchant.
	Merchants []string
	Reference string

	// PastID is the last link of the previous page.
	PastID int64
	Limit  int
}

// ListLinks returns the newest first.
func ListLinks(ctx context.Context, q pg.DB, f LinkFilter) ([]rules.Link, error) {
	return pg.List[rules.Link](ctx, q.Query(`
		SELECT `+linkColumns+` FROM payonce.payment_links
		WHERE (@all_merchants OR merchant = ANY (@merchants)) AND (@reference = '' OR reference = @reference) AND (@past_id = 0 OR id < @past_id)
		ORDER BY id DESC LIMIT @limit`, pg.Args{"all_merchants": f.Merchants == nil}, pg.Fields(f)))
}

// A link's visitors get one status call for each visitorCallPause, and can save up visitorCallBurst.
const (
	visitorCallPause = 3 * time.Second
	visitorCallBurst = 12
)

// SpendCalls reports whether a link's visitors may cause so many status calls now, in any process.
func (c Counter) SpendCalls(ctx context.Context, link rules.Link, calls int) (bool, error) {
	spent, err := c.Pool.Query(`
		UPDATE payonce.payment_links SET asked_until = greatest(asked_until, @now) + make_interval(secs => @cost)
		WHERE id = @id AND greatest(asked_until, @now) + make_interval(secs => @cost) <= @limit`, pg.Args{
		"id": link.ID, "now": c.Now(), "cost": float64(calls) * visitorCallPause.Seconds(), "limit": c.Now().Add(visitorCallBurst * visitorCallPause),
	}).Exec(ctx)
	return spent > 0, err
}

// LinkSettings has the fields of sdk.LinkSettings, which describes them.
type LinkSettings struct {
	URL                string
	StaffMayAllowParts bool
}

// PublishLinkSettings stores them for the processes that have none.
func PublishLinkSettings(ctx context.Context, q pg.DB, s LinkSettings) error {
	if stored, err := ReadLinkSettings(ctx, q); err != nil || stored == s {
		return err
	}
	return q.Query(`UPDATE payonce.installation SET link_url = @url, staff_may_allow_parts = @staff_may_allow_parts`, pg.Fields(s)).Run(ctx)
}

// ReadLinkSettings returns those that were last published.
func ReadLinkSettings(ctx context.Context, q pg.DB) (LinkSettings, error) {
	s, _, err := pg.First[LinkSettings](ctx, q.Query(`SELECT link_url AS url, staff_may_allow_parts FROM payonce.installation`))
	return s, err
}
