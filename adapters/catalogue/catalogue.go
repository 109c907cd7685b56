// Package catalogue lists the protocols that payonce speaks, each with its
// settings, its constructor and its simulator.
//
// It is for programs that choose a protocol by name. Importing it compiles every
// adapter and simulator, so an app with fixed accounts calls its adapter's
// constructor instead.
package catalogue

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay"
	"github.com/payonce/payonce/cinetpay/cinetpaytest"
	"github.com/payonce/payonce/orangemoney"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/paydunya"
	"github.com/payonce/payonce/paydunya/paydunyatest"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave"
	"github.com/payonce/payonce/wave/wavetest"
)

// All returns every protocol, with those of one aggregator side by side.
func All() []Protocol {
	return []Protocol{
		entry(wavetest.Signed(), wave.New).exporting(wave.StatementLayouts()),
		entry(wavetest.Bearer(), wave.New).modeOf("wave").fixing("mode", string(wave.ModeBearer)).exporting(wave.StatementLayouts()),
		entry(orangemoneytest.SonatelSigned(), orangemoney.NewSonatel).exporting(orangemoney.StatementLayouts()),
		entry(orangemoneytest.SonatelStaticKey(), orangemoney.NewSonatel).modeOf("sonatel").exporting(orangemoney.StatementLayouts()),
		entry(orangemoneytest.WebPay(), orangemoney.NewWebPay).exporting(orangemoney.StatementLayouts()),
		entry(cinetpaytest.V1(), cinetpay.New),
		entry(cinetpaytest.CheckoutV2(), cinetpay.NewCheckoutV2).exporting(cinetpay.StatementLayouts()),
		entry(paydunyatest.Live(), paydunya.New),
		entry(paydunyatest.Sandbox(), paydunya.New).modeOf("paydunya").fixing("mode", string(paydunya.ModeTest)).playMoney(),
	}
}

// Protocol is an adapter in one of its modes. Get one from [All] or [Find].
type Protocol struct {
	// Name is what a person types, such as "wave" or "cinetpay-v2".
	Name string

	// ModeOf names the protocol of which this is another mode, or is empty. The
	// two share their settings and the names of their environment variables, so
	// one environment has room for only one of them.
	ModeOf string

	// Settings are the keys that [Protocol.Open] takes.
	Settings []Setting

	// Simulator plays the provider, and its Env gives the shop example's variables.
	Simulator simulator.Protocol

	// Layouts are those of the provider's statement files, if any are known.
	Layouts []layout.Layout

	// fixed holds the settings that the name implies.
	fixed    map[string]string
	testMode bool

	config    reflect.Type
	construct func(config reflect.Value) (paytype.Provider, error)
}

// Names returns the name of every protocol.
func Names() []string {
	var names []string
	for _, p := range All() {
		names = append(names, p.Name)
	}
	return names
}

// Find returns the protocol of this name, or an error that lists the names.
func Find(name string) (Protocol, error) {
	for _, p := range All() {
		if p.Name == name {
			return p, nil
		}
	}
	return Protocol{}, fmt.Errorf("the protocol must be one of: %s", strings.Join(Names(), ", "))
}

// LiveSimulators returns the simulator of every protocol that moves real money,
// which leaves out providers' test modes.
func LiveSimulators() []simulator.Protocol {
	var live []simulator.Protocol
	for _, p := range All() {
		if !p.testMode {
			live = append(live, p.Simulator)
		}
	}
	return live
}

// Layouts returns the statement layouts of every protocol, each once.
func Layouts() []layout.Layout {
	var layouts []layout.Layout
	for _, p := range All() {
		for _, l := range p.Layouts {
			if !slices.ContainsFunc(layouts, func(listed layout.Layout) bool { return listed.Name == l.Name }) {
				layouts = append(layouts, l)
			}
		}
	}
	return layouts
}

func entry[Config any, Adapter paytype.Provider](sim simulator.Protocol, construct func(Config) (Adapter, error)) Protocol {
	config := reflect.TypeFor[Config]()
	return Protocol{
		Name: sim.Name, Settings: settingsOf(config), Simulator: sim, fixed: map[string]string{}, config: config,
		construct: func(config reflect.Value) (paytype.Provider, error) { return construct(config.Interface().(Config)) },
	}
}

func (p Protocol) modeOf(name string) Protocol {
	p.ModeOf = name
	return p
}

func (p Protocol) fixing(key, value string) Protocol {
	p.fixed[key] = value
	return p
}

func (p Protocol) exporting(layouts []layout.Layout) Protocol {
	p.Layouts = layouts
	return p
}

func (p Protocol) playMoney() Protocol {
	p.testMode = true
	return p
}
