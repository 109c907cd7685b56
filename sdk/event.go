package sdk

import (
	"net/http"
	"net/netip"
	"time"
)

// Event is a line of a [Timeline].
type Event struct {
	// At is when it happened or, for [VerdictWaiting], when it is due.
	At      time.Time
	Kind    EventKind
	Verdict Verdict

	Account       string
	AccountKey    string
	TransactionID string
	Reference     string

	// Detail is the cause, the error, the status, the [Reason] or a person's
	// words. It may hold outside text.
	Detail string

	// By is the person who acted, if one did.
	By string

	// Amount is set for a declaration and a credit.
	Amount Money

	// Request is set for a webhook.
	Request *LoggedRequest
}

// LoggedRequest is what the audit log keeps of a webhook, with its secrets
// masked. Only Method and BodySize outlive a purge.
type LoggedRequest struct {
	Method     string
	SubPath    string
	Query      string
	ClientAddr netip.Addr
	Header     http.Header

	// Body is nil if it was not kept, and cut short if the request was refused.
	Body []byte

	// BodySize and BodySHA256 describe the body as it came.
	BodySize   int
	BodySHA256 []byte
}
