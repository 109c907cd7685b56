package accounts

// WarnIfUnpolled says, once per account, that declaring a payment will not make up for a lost webhook.
func (r *Registry) WarnIfUnpolled(account Account) {
	if missing := account.Describe().NoStatusAPI; missing != "" {
		if _, warned := r.unpolled.LoadOrStore(account.Key, true); !warned {
			r.Logger.Warn("a payment was declared on an account that cannot be polled, so a lost webhook will not be made up for",
				"account", account.Name, "cause", missing)
		}
	}
}
