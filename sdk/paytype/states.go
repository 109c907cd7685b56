package paytype

// State is how far a payment has come.
type State string

const (
	// StateUnpaid means that no outcome is known. Only Client.Check returns it.
	StateUnpaid State = "unpaid"

	// StateReceived means paid, and waiting for the success handler.
	StateReceived State = "received"

	// StateCredited means that the success handler has committed. Nothing undoes it.
	StateCredited State = "credited"

	// StateFailed means that the attempt failed. Success may still follow.
	StateFailed State = "failed"

	// StateHeld means paid, and waiting for a person because of the [Reason].
	StateHeld State = "held"

	// StateUnconfirmed means that an authentic webhook named the payment and the
	// provider never confirmed it. It waits for a person.
	StateUnconfirmed State = "unconfirmed"

	// StateDead means paid, but the success handler used up its attempts. It
	// waits for a person.
	StateDead State = "dead"

	// StateDismissed means that a person decided not to credit it.
	StateDismissed State = "dismissed"

	// StateRefunding means paid, never credited, and on its way back through the
	// provider. It returns to its earlier state if the provider refuses.
	StateRefunding State = "refunding"

	// StateRefunded means paid, never credited, and wholly given back. A credited
	// payment stays credited when it is refunded.
	StateRefunded State = "refunded"
)

// Reason is why a payment needs a person.
type Reason string

const (
	// ReasonOrderAlreadyPaid means that another payment has paid the order.
	ReasonOrderAlreadyPaid Reason = "order_already_paid"

	// ReasonAmountDiffers means another amount or currency than was declared.
	ReasonAmountDiffers Reason = "amount_differs"

	// ReasonNoAmount means that neither the provider nor a declaration gives one.
	ReasonNoAmount Reason = "no_amount"

	// ReasonUndeclared means that the payment has no declaration of its own, so it
	// may be another site's.
	ReasonUndeclared Reason = "undeclared"

	// ReasonBalance means that the payment is as declared, and pays part or all of
	// what an earlier, smaller payment left due.
	ReasonBalance Reason = "balance"

	// ReasonExceedsRemaining means that a part is more than what remains of its order.
	ReasonExceedsRemaining Reason = "exceeds_remaining"

	// ReasonPartlyPaid means that an order was cancelled, or reached its link's date, with
	// only some parts paid. Refunding them all ends the case, and dismissing it keeps them.
	ReasonPartlyPaid Reason = "partly_paid"

	// ReasonWithdrawn means that the money came after the order was cancelled, or
	// started again for another amount.
	ReasonWithdrawn Reason = "withdrawn"

	// ReasonReferenceDiffers means that the payment was credited under another
	// reference, or none, before it was declared.
	ReasonReferenceDiffers Reason = "reference_differs"

	// ReasonHandlerHeld means that the success handler held the payment. Its case's Detail says why.
	ReasonHandlerHeld Reason = "handler_held"

	// ReasonHandlerFailed is the reason of a payment in [StateDead].
	ReasonHandlerFailed Reason = "handler_failed"

	// ReasonHandlerCommitted means that a handler committed its transaction itself.
	// It counts as done, and its writes may be incomplete.
	ReasonHandlerCommitted Reason = "handler_committed"

	// ReasonOtherPayee means that an account's webhooks tell of money paid to someone
	// else, which is not credited. See [PayeeError].
	ReasonOtherPayee Reason = "other_payee"

	// ReasonNeverConfirmed means that the status API never gave a readable
	// answer about the payment, or cannot be asked.
	ReasonNeverConfirmed Reason = "never_confirmed"

	// ReasonUnknownStatus means that the attempt ended in a status word that the
	// adapter does not know.
	ReasonUnknownStatus Reason = "unknown_status"

	// ReasonSameMoney means that the payment has the id or the receipt of an earlier
	// one. It is in no sum and cannot be refunded. A release says that it is other money.
	ReasonSameMoney Reason = "same_money"

	// ReasonContradicted means that the status API, asked about a settled payment,
	// does not call it paid or gives another amount.
	ReasonContradicted Reason = "contradicted"

	// ReasonRefundRefused means that the provider did not send a refund.
	ReasonRefundRefused Reason = "refund_refused"

	// ReasonRefundUnhandled means that credited money went back, and the app has no
	// OnRefund to take the credit back.
	ReasonRefundUnhandled Reason = "refund_unhandled"

	// ReasonRestored means that the database went back in time, and may lack a period.
	ReasonRestored Reason = "restored"
)

// Source is what first reported a payment's outcome.
type Source string

const (
	// SourceWebhook is a webhook whose signature covers the outcome.
	SourceWebhook Source = "webhook"

	// SourceHint is the status API, asked because of a webhook.
	SourceHint Source = "hint"

	// SourcePoll is the status API, asked because no webhook had come.
	SourcePoll Source = "poll"

	// SourceCheck is the status API, asked by Client.Check or Client.RequestCheck.
	SourceCheck Source = "check"

	// SourcePerson is a person who released an unconfirmed payment.
	SourcePerson Source = "person"

	// SourceImport is Client.MarkSettled.
	SourceImport Source = "import"
)

// CaseKind says what a case is, and so what closes it besides Client.Dismiss.
type CaseKind string

const (
	// CaseHeld is a payment in [StateHeld]. Client.Release credits it.
	CaseHeld CaseKind = "held"

	// CaseUnconfirmed is a payment in [StateUnconfirmed]. Client.Release credits it.
	CaseUnconfirmed CaseKind = "unconfirmed"

	// CaseFlagged is a credited payment that a later declaration contradicts, a
	// handler of [ReasonHandlerCommitted], or an order of [ReasonPartlyPaid].
	CaseFlagged CaseKind = "flagged"

	// CaseDead is a handler or task that used up its attempts. Client.Retry runs it again.
	CaseDead CaseKind = "dead"

	// CaseUnreadable is an authentic webhook that the adapter could not read.
	// Client.Reprocess reads it again.
	CaseUnreadable CaseKind = "unreadable"

	// CaseRefund is a refund that the provider has refused, or not answered.
	// Client.Retry calls again, Client.RecordRefund says that the money went back, and
	// Client.Dismiss that it did not.
	CaseRefund CaseKind = "refund"
)
