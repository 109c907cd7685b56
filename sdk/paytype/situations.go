package paytype

// Situation is one thing that there is to tell about an order. More may be added, so
// fall back on the order's state for one that you do not word.
type Situation string

// The situations of an order that no money is known to have come for.
const (
	SituationUnknown         Situation = "unknown"          // nothing is on record
	SituationAwaitingBuyer   Situation = "awaiting_buyer"   // an attempt is open, and not paid yet
	SituationNoAnswer        Situation = "no_answer"        // the provider has not said, so the buyer may have paid
	SituationUnpaid          Situation = "unpaid"           // every attempt failed or lapsed
	SituationExpired         Situation = "expired"          // unpaid, and past its date
	SituationCancelled       Situation = "cancelled"        // the app withdrew it
	SituationCheckoutRefused Situation = "checkout_refused" // the provider made no checkout, so nobody could pay
	SituationUnconfirmed     Situation = "unconfirmed"      // the provider never confirmed a payment, or in no known word
	SituationUnreadable      Situation = "unreadable"       // an authentic webhook could not be read
	SituationAnnounced       Situation = "announced"        // a webhook told of money that no ledger has listed yet
)

// The situations of money that came.
const (
	SituationPaid         Situation = "paid"          // credited
	SituationPartlyPaid   Situation = "partly_paid"   // credited as a part, and more is due
	SituationUnfinished   Situation = "unfinished"    // cancelled or past its date, with only some parts paid
	SituationPaidBefore   Situation = "paid_before"   // before payonce was adopted
	SituationCrediting    Situation = "crediting"     // a worker is about to credit it
	SituationCreditFailed Situation = "credit_failed" // the success handler gave up
	SituationWorkFailed   Situation = "work_failed"   // credited, but a task or another handler gave up
	SituationFlagged      Situation = "flagged"       // credited, but in doubt for the case's reason
	SituationPaidTwice    Situation = "paid_twice"    // held, as the order was paid already and still is
	SituationHeld         Situation = "held"          // held for the payment's reason
	SituationUndeclared   Situation = "undeclared"    // held, as it may be another site's
	SituationSameMoney    Situation = "same_money"    // held, as it is probably an earlier payment over again
	SituationDismissed    Situation = "dismissed"     // a person decided not to credit it
	SituationContradicted Situation = "contradicted"  // the provider, asked again, does not confirm it
	SituationDifference   Situation = "difference"    // the provider's books and ours differ
)

// The situations of money that goes back.
const (
	SituationRefunding        Situation = "refunding"         // never credited, and on its way back
	SituationRefunded         Situation = "refunded"          // all of the payment went back
	SituationRefundPending    Situation = "refund_pending"    // a refund is still to be sent
	SituationRefundUnanswered Situation = "refund_unanswered" // it is not known whether a refund was sent
	SituationRefundRefused    Situation = "refund_refused"    // the provider did not send a refund
	SituationRefundUnhandled  Situation = "refund_unhandled"  // the app still has a credit that went back
)

// Step is what a person should do about a [Situation]. It is empty if there is nothing to do.
type Step string

// The steps.
const (
	StepWait        Step = "wait"         // for the buyer or the workers
	StepAskProvider Step = "ask_provider" // if the customer says that they paid
	StepRepair      Step = "repair"       // what keeps the provider from being heard; nobody should pay again
	StepLookUp      Step = "look_up"      // in the provider's dashboard, and then close the case
	StepRelease     Step = "release"      // keep the money: the order needs it
	StepGiveBack    Step = "give_back"    // the amount, which the order does not need
	StepDecide      Step = "decide"       // whether to keep the money or to give it back
	StepAssign      Step = "assign"       // the payment to its order
	StepRetry       Step = "retry"        // once the cause is fixed
	StepReprocess   Step = "reprocess"    // once the adapter is fixed
	StepCorrectApp  Step = "correct_app"  // put the app's records right, and then dismiss the case
	StepReconcile   Step = "reconcile"    // the day of the payment
	StepReview      Step = "review"       // why it was dismissed, and reopen it if that was a mistake
)
