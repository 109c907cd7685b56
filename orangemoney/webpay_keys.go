package orangemoney

import "context"

// CheckKeys implements [paytype.KeyChecker] by logging in, since Orange has no known
// answer about an unknown payment. Only a checkout tests MerchantKey.
func (w *WebPay) CheckKeys(ctx context.Context) error {
	_, err := w.login(ctx)
	return err
}
