package accounts

// WarnIfUnpolled says, once per account, that declaring a payment will not make up for a lost webhook.
func (b *Registry) WarnIfUnpolled(account Account) {
	if missing := account.Describe().NoStatusAPI; missing != "" {
		if _, warned := b.unpolled.LoadOrStore(account.Key, true); !warned {
			b.Logger.Warn("a payment was declared on an account that cannot be polled, so a lost webhook will not be made up for",
				"account", account.Name, "cause", missing)
		}
	}
}
