// Command payonce is the operator's tool for a payonce installation. Run
// "payonce help" for its commands.
package main

import "github.com/payonce/payonce/cmd/payonce/command"

func main() { command.Main() }
