package acceptance_test

import (
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay/cinetpaytest"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/paydunya/paydunyatest"
	"github.com/payonce/payonce/wave/wavetest"
)

// protocols returns all eight, with those of one aggregator side by side.
func protocols() []simulator.Protocol {
	return []simulator.Protocol{
		wavetest.Signed(), wavetest.Bearer(),
		orangemoneytest.SonatelSigned(), orangemoneytest.SonatelStaticKey(), orangemoneytest.WebPay(),
		cinetpaytest.V1(), cinetpaytest.CheckoutV2(),
		paydunyatest.Live(),
	}
}
