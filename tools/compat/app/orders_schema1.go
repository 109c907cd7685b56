//go:build schema1

package main

import (
	"log"

	"github.com/payonce/payonce/sdk"
)

func (shop) takeOrders(*sdk.Config, *sdk.WorkerConfig) { log.Fatal("this release has no orders") }

func routeOrders(*sdk.Client) {}
