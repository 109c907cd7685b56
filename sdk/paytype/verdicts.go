package paytype

// EventKind is what an event is about.
type EventKind string

// The kinds of event.
const (
	EventDeclaration EventKind = "declaration" // an attempt was started, declared or withdrawn
	EventCheckout    EventKind = "checkout"    // the provider did not create an attempt, so the buyer got no link
	EventWebhook     EventKind = "webhook"     // a request was answered
	EventCheck       EventKind = "check"       // the status API was asked; repeats of one answer are left out
	EventAttempt     EventKind = "attempt"     // a handler failed or is due
	EventTask        EventKind = "task"        // a heavy task ran, failed or is due
	EventPayment     EventKind = "payment"     // a payment or its order changed state
	EventDecision    EventKind = "decision"    // a person acted
	EventReprocess   EventKind = "reprocess"   // a stored webhook was read again
	EventRefund      EventKind = "refund"      // money went back, or the provider did not send it
)

// Verdict is how an event came out.
type Verdict string

// The verdicts on a webhook, and the HTTP status that each is answered with. The
// first five and VerdictUnavailable also describe status checks.
const (
	VerdictAccepted       Verdict = "accepted"        // 200: a new outcome was claimed
	VerdictDuplicate      Verdict = "duplicate"       // 200: the outcome was claimed before
	VerdictHint           Verdict = "hint"            // 200: the status API will be asked
	VerdictNotPayment     Verdict = "not_payment"     // 200
	VerdictUnreadable     Verdict = "unreadable"      // 200: a case is open
	VerdictNotAuthentic   Verdict = "not_authentic"   // 401
	VerdictStale          Verdict = "stale"           // 401: the status API will be asked
	VerdictUnknownAccount Verdict = "unknown_account" // 404
	VerdictWrongMethod    Verdict = "wrong_method"    // 405
	VerdictTooLarge       Verdict = "too_large"       // 413
	VerdictUnavailable    Verdict = "unavailable"     // 503
)

// The other verdicts on a status check.
const (
	VerdictPending            Verdict = "pending"
	VerdictNotFound           Verdict = "not_found"
	VerdictUnsupported        Verdict = "unsupported"
	VerdictRateLimited        Verdict = "rate_limited"
	VerdictCredentialsRefused Verdict = "credentials_refused"
)

// The verdicts on a handler's attempt or a task.
const (
	VerdictWaiting     Verdict = "waiting" // still to run; also said of a status check
	VerdictDone        Verdict = "done"
	VerdictFailed      Verdict = "failed"      // an attempt was used
	VerdictInterrupted Verdict = "interrupted" // by an outage or a crash; no attempt was used
	VerdictDead        Verdict = "dead"
)

// The verdicts on a declaration, a payment or its order.
const (
	VerdictDeclared      Verdict = "declared"
	VerdictLinkCreated   Verdict = "link_created"
	VerdictLinkCancelled Verdict = "link_cancelled"
	VerdictWithdrawn     Verdict = "withdrawn"
	VerdictCredited      Verdict = "credited"
	VerdictHeld          Verdict = "held"
	VerdictUnconfirmed   Verdict = "unconfirmed"
	VerdictFlagged       Verdict = "flagged"
	VerdictExpired       Verdict = "expired"
)

// The verdicts on a refund, and on a person's decision to make or record one.
const (
	VerdictRefundRequested Verdict = "refund_requested"
	VerdictRefundRecorded  Verdict = "refund_recorded"
	VerdictRefunded        Verdict = "refunded"
	VerdictRefused         Verdict = "refused"
	VerdictUnanswered      Verdict = "unanswered"
)

// The verdicts on a person's decision.
const (
	VerdictReleased       Verdict = "released"
	VerdictDismissed      Verdict = "dismissed"
	VerdictReopened       Verdict = "reopened"
	VerdictRetried        Verdict = "retried"
	VerdictReprocessed    Verdict = "reprocessed"
	VerdictRetired        Verdict = "retired"
	VerdictCheckRequested Verdict = "check_requested"
)
