package paydunyatest

import (
	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/paydunya"
)

// Protocols describes PayDunya's two modes to the payonce command.
func Protocols() []plugin.Protocol {
	live := plugin.New(Live(), paydunya.New)
	sandbox := plugin.New(Sandbox(), paydunya.New)
	sandbox.ModeOf, sandbox.Fixed = live.Name, map[string]string{"mode": string(paydunya.ModeTest)}
	return []plugin.Protocol{live, sandbox}
}
