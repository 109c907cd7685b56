package wavetest

import (
	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/wave"
)

// Protocols describes Wave's two modes to the payonce command.
func Protocols() []plugin.Protocol {
	signed := plugin.New(Signed(), wave.New)
	bearer := plugin.New(Bearer(), wave.New)
	bearer.ModeOf, bearer.Fixed = signed.Name, map[string]string{"mode": string(wave.ModeBearer)}
	signed.Layouts, bearer.Layouts = wave.StatementLayouts(), wave.StatementLayouts()
	return []plugin.Protocol{signed, bearer}
}
