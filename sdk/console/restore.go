package console

import "github.com/payonce/payonce/sdk"

// warnOfRestore adds the open cases of a restore to a form that credits or refunds.
// It looks beyond the visitor's merchants: such a case concerns them all, and tells
// nothing but a period.
func (f *form) warnOfRestore(action Action) error {
	if action == ActionDismiss || action == ActionCheck {
		return nil
	}
	v := f.visit
	for q := (sdk.CaseQuery{Kind: sdk.CaseFlagged, Limit: largestGroup}); ; {
		list, err := v.client.Cases(v.r.Context(), q)
		for _, c := range list.Items {
			if c.Reason == sdk.ReasonRestored {
				f.Restores = append(f.Restores, v.caseView(c, ""))
			}
		}
		if q.Cursor = list.Next; err != nil || q.Cursor == "" {
			return err
		}
	}
}
