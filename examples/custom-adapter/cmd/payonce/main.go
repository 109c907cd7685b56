// Command payonce is payonce with the DemoPay adapter.
package main

import (
	"github.com/payonce/payonce/cmd/payonce/command"
	"github.com/payonce/payonce/examples/custom-adapter/demopaytest"
)

func main() { command.Main(demopaytest.Protocols()...) }
