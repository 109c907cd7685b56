// Package plugin is how an adapter describes itself to the payonce command: its
// settings, its constructor, its simulator and its statement layouts. The built-in
// adapters do it the same way:
//
//	func Protocols() []plugin.Protocol {
//		return []plugin.Protocol{plugin.New(Simulator(), demopay.New)}
//	}
package plugin

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// Protocol is an adapter in one of its modes. Make one with [New], and then set what
// else applies.
type Protocol struct {
	// Name is what a person types, such as "wave" or "cinetpay-v2".
	Name string

	// ModeOf names the protocol of which this is another mode, or is empty. The
	// two share their settings and the names of their environment variables, so
	// one environment has room for only one of them.
	ModeOf string

	// Fixed holds the settings that the name implies, by key.
	Fixed map[string]string

	// Settings are the keys that [Protocol.Open] takes.
	Settings []Setting

	// Simulator plays the provider.
	Simulator simulator.Protocol

	// Layouts are those of the provider's statement files, if any are known.
	Layouts []layout.Layout

	config    reflect.Type
	construct func(config reflect.Value) (paytype.Provider, error)
}

// New returns the protocol that has the simulator's name. Its settings are the
// fields of the constructor's config struct.
func New[Config any, Adapter paytype.Provider](sim simulator.Protocol, construct func(Config) (Adapter, error)) Protocol {
	p := Protocol{
		Name: sim.Name, Simulator: sim, config: reflect.TypeFor[Config](),
		construct: func(config reflect.Value) (paytype.Provider, error) { return construct(config.Interface().(Config)) },
	}
	if p.config.Kind() == reflect.Struct {
		p.Settings = settingsOf(p.config)
	}
	return p
}

var nameShape = regexp.MustCompile(`^[a-z][a-z0-9-]{0,63}$`)

// Validate returns why a command could not use the protocol.
func (p Protocol) Validate() error {
	var problem error
	switch {
	case p.construct == nil:
		problem = errors.New("it must be made with plugin.New")
	case p.config.Kind() != reflect.Struct:
		problem = errors.New("its constructor must take a config struct, by value")
	case !nameShape.MatchString(p.Name):
		problem = errors.New("its name must be lower-case letters, digits and dashes, and start with a letter")
	default:
		problem = p.Simulator.Validate()
	}
	if problem != nil {
		return fmt.Errorf("protocol %q: %w", p.Name, problem)
	}
	return nil
}
