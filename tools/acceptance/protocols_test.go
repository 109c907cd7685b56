package acceptance_test

import (
	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
)

// protocols returns those of one aggregator side by side.
func protocols() []simulator.Protocol { return catalogue.LiveSimulators() }
