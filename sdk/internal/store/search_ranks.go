package store

import (
	"context"
	"slices"

	"github.com/payonce/payonce/sdk/internal/rules"
)

const mostSearchWords = 16

// Matches are rows in order of rank. A row may be in several ranks.
type Matches struct {
	Payments     []Payment
	Declarations []Declaration
}

func (m *Matches) add(payments []Payment, declarations []Declaration, err error) error {
	for _, p := range payments {
		if !slices.ContainsFunc(m.Payments, func(known Payment) bool { return known.ID == p.ID }) {
			m.Payments = append(m.Payments, p)
		}
	}
	m.Declarations = append(m.Declarations, declarations...)
	return err
}

// Search adds what some typed text may mean, the closest reading first.
func (m *Matches) Search(ctx context.Context, s Search, text string) error {
	if _, err := s.exec(ctx, byIndex); err != nil {
		return err
	}
	if err := m.add(s.Exactly(ctx, text)); err != nil {
		return err
	}
	words, err := s.SearchWords(ctx, text)
	if err != nil {
		return err
	}
	ranks, guesses := rules.Readings(words[:min(len(words), mostSearchWords)])
	if s, err = s.withUnindexed(ctx, append(slices.Concat(ranks...), guesses...)); err != nil {
		return err
	}
	for _, rank := range ranks {
		if len(m.Payments) >= s.Limit {
			return nil
		}
		if err := m.add(s.Matching(ctx, rank)); err != nil {
			return err
		}
	}
	if len(m.Payments)+len(m.Declarations) > 0 {
		return nil
	}
	return m.add(s.Matching(ctx, guesses))
}
