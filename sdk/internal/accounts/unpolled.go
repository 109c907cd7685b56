package accounts

import "github.com/payonce/payonce/sdk/paytype"

// WarnIfUnpolled says, once per account, that declaring a payment will not make up for a lost webhook.
func (b *Book) WarnIfUnpolled(account Account) {
	describer, ok := account.Provider.(paytype.Describer)
	if !ok {
		return
	}
	if missing := describer.Describe().NoStatusAPI; missing != "" {
		if _, warned := b.unpolled.LoadOrStore(account.Key, true); !warned {
			b.Logger.Warn("a payment was declared on an account that cannot be polled, so a lost webhook will not be made up for",
				"account", account.Name, "cause", missing)
		}
	}
}
