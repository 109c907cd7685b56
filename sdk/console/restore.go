package console

import (
	"slices"
	"strconv"

	"github.com/payonce/payonce/sdk"
)

// warnOfRestore adds each restore that has an open case in a scope to a form that
// credits or refunds. The form then needs a tick.
func (f *form) warnOfRestore(action Action, scope sdk.Scope) error {
	if action == ActionDismiss || action == ActionCheck {
		return nil
	}
	v := f.visit
	for q := (sdk.CaseQuery{Scope: scope, Reason: sdk.ReasonRestored, Limit: largestGroup}); ; {
		list, err := v.client.Cases(v.r.Context(), q)
		for _, c := range list.Items {
			if !slices.ContainsFunc(f.Restores, func(other caseView) bool { return other.Until.Equal(c.Until) }) {
				f.Restores = append(f.Restores, v.caseView(c, ""))
				seen := strconv.FormatInt(c.Until.UnixMicro(), 10)
				f.DespiteRestore = &confirmation{Value: seen, Label: v.say("confirm.restore"), Given: v.r.PostForm.Get("despite_restore") == seen}
			}
		}
		if q.Cursor = list.Next; err != nil || q.Cursor == "" {
			return err
		}
	}
}
