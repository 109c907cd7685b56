package orangemoneytest

import (
	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/orangemoney"
)

// Protocols describes Sonatel's two modes and WebPay to the payonce command.
func Protocols() []plugin.Protocol {
	signed := plugin.New(SonatelSigned(), orangemoney.NewSonatel)
	staticKey := plugin.New(SonatelStaticKey(), orangemoney.NewSonatel)
	staticKey.ModeOf = signed.Name
	protocols := []plugin.Protocol{signed, staticKey, plugin.New(WebPay(), orangemoney.NewWebPay)}
	for i := range protocols {
		protocols[i].Layouts = orangemoney.StatementLayouts()
	}
	return protocols
}
