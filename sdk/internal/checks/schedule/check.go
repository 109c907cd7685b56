package schedule

import (
	"time"

	"github.com/payonce/payonce/sdk/internal/rules"
)

// Check is a question that is open with a provider.
type Check struct {
	ID int64
	rules.Subject
	Progress
	Revision int
	Trace    string
	Lease    string
	LeasedAt time.Time

	// Settled means that someone asked about a transaction whose success was claimed before the call.
	Settled bool

	// HasCase means that a person was shown the payment for want of an answer.
	HasCase bool

	// The declaration of this very attempt, if Declared.
	Declared            bool
	DeclarationRef      string
	OrderReference      string
	DeclarationAmount   int64
	DeclarationCurrency string
	DeclarationData     string
	DeclaredAt          time.Time
	ExpiresAt           time.Time
	WithdrawnAt         time.Time
	Lapsed              bool

	// NeverOffered means a started attempt whose link no buyer has had or will have.
	NeverOffered bool

	// CreditedSinceDeclared is set for a check by reference whose attempt has
	// been credited since it was declared.
	CreditedSinceDeclared bool

	// OrderHinted means that a hint which names only the attempt's reference is being pursued.
	OrderHinted bool
}

// Progress is the part of a check that an answer changes.
type Progress struct {
	// The three reasons to ask; a check with none is over.
	HintedAt time.Time `json:",omitzero"`
	Asked    bool
	Polling  bool

	HintAnswers int
	Errors      int
	LastAnswer  string
	DueAt       time.Time
}

// Open reports whether there is still a reason to ask.
func (p Progress) Open() bool { return !p.HintedAt.IsZero() || p.Asked || p.Polling }

// FinishedCheck is a leased check's progress after its call.
type FinishedCheck struct {
	ID       int64
	Lease    string
	Revision int
	Progress
	EndedAt time.Time
}

// Finished returns what is saved of the check once its call has ended.
func (c Check) Finished(next Progress, endedAt time.Time) FinishedCheck {
	return FinishedCheck{ID: c.ID, Lease: c.Lease, Revision: c.Revision, Progress: next, EndedAt: endedAt}
}

// AttemptOutcomes counts a reference's attempts that were declared by id.
type AttemptOutcomes struct {
	Attempts, Succeeded int

	// Failed counts the failures that are recent enough for a hint to have meant them.
	Failed int
}
