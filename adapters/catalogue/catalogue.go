// Package catalogue lists the protocols that a program speaks: the built-in ones,
// and any that it adds.
//
// It is for programs that choose a protocol by name. Importing it compiles every
// built-in adapter and simulator, so an app with fixed accounts calls its adapter's
// constructor instead.
package catalogue

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay/cinetpaytest"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/paydunya"
	"github.com/payonce/payonce/paydunya/paydunyatest"
	"github.com/payonce/payonce/wave/wavetest"
)

// Protocol is what an adapter's package says of itself.
type Protocol = plugin.Protocol

// Setting is one of a protocol's settings.
type Setting = plugin.Setting

// Values are an account's settings.
type Values = plugin.Values

// Catalogue is a list of protocols. The zero value has the built-in ones.
type Catalogue struct{ added []Protocol }

// New returns the built-in protocols followed by these. It refuses a name that is
// repeated, be it a protocol's or a statement layout's.
func New(added ...Protocol) (Catalogue, error) {
	c := Catalogue{added: slices.Clone(added)}
	protocols, layouts := map[string]bool{}, map[string]layout.Layout{}
	for _, p := range c.All() {
		if err := p.Validate(); err != nil {
			return Catalogue{}, err
		}
		if protocols[p.Name] {
			return Catalogue{}, fmt.Errorf("two protocols are named %q: give one of them another name", p.Name)
		}
		if p.ModeOf != "" && !protocols[p.ModeOf] {
			return Catalogue{}, fmt.Errorf("protocol %q is a mode of %q, which must come before it", p.Name, p.ModeOf)
		}
		protocols[p.Name] = true
		for _, l := range p.Layouts {
			if other, taken := layouts[l.Name]; taken && !reflect.DeepEqual(l, other) {
				return Catalogue{}, fmt.Errorf("protocol %q: two statement layouts are named %q", p.Name, l.Name)
			}
			layouts[l.Name] = l
		}
	}
	return c, nil
}

// All returns every protocol, with those of one aggregator side by side.
func (c Catalogue) All() []Protocol {
	return slices.Concat(wavetest.Protocols(), orangemoneytest.Protocols(), cinetpaytest.Protocols(), paydunyatest.Protocols(), c.added)
}

// Names returns the name of every protocol.
func (c Catalogue) Names() []string {
	var names []string
	for _, p := range c.All() {
		names = append(names, p.Name)
	}
	return names
}

// Find returns the protocol of this name, or an error that lists the names.
func (c Catalogue) Find(name string) (Protocol, error) {
	for _, p := range c.All() {
		if p.Name == name {
			return p, nil
		}
	}
	return Protocol{}, fmt.Errorf("the protocol must be one of: %s", strings.Join(c.Names(), ", "))
}

// Layouts returns the statement layouts of every protocol, each once.
func (c Catalogue) Layouts() []layout.Layout {
	var layouts []layout.Layout
	for _, p := range c.All() {
		for _, l := range p.Layouts {
			if !slices.ContainsFunc(layouts, func(listed layout.Layout) bool { return listed.Name == l.Name }) {
				layouts = append(layouts, l)
			}
		}
	}
	return layouts
}

// All returns the built-in protocols.
func All() []Protocol { return Catalogue{}.All() }

// Names returns the names of the built-in protocols.
func Names() []string { return Catalogue{}.Names() }

// Find returns the built-in protocol of this name, or an error that lists the names.
func Find(name string) (Protocol, error) { return Catalogue{}.Find(name) }

// Layouts returns the statement layouts of the built-in protocols.
func Layouts() []layout.Layout { return Catalogue{}.Layouts() }

// LiveSimulators returns the simulator of every built-in protocol whose name does not
// imply a test mode.
func LiveSimulators() []simulator.Protocol {
	var live []simulator.Protocol
	for _, p := range All() {
		if p.Fixed["mode"] != string(paydunya.ModeTest) {
			live = append(live, p.Simulator)
		}
	}
	return live
}
