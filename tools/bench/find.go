package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
)

// slowestFind is in milliseconds.
const slowestFind = 100

// timeFind searches as a customer speaks of a payment.
func timeFind(ctx context.Context, client *sdk.Client, known sdk.Payment) ([]bench.Figure, error) {
	timeline, err := client.Timeline(ctx, sdk.TimelineQuery{Search: known.TransactionID})
	if err != nil {
		return nil, err
	}
	known = timeline.Payments[0]
	find := func(q sdk.FindQuery) func(context.Context) (int, error) {
		return func(ctx context.Context) (int, error) {
			found, err := client.Find(ctx, q)
			return len(found.Payments), err
		}
	}
	var figures []bench.Figure
	for _, q := range []query{
		{"find_number", "find an order's number", true, find(sdk.FindQuery{Text: "#" + strings.TrimLeft(known.Reference, "ORD-0")})},
		{"find_receipt", "find a receipt in lower case", true, find(sdk.FindQuery{Text: strings.ToLower(known.Receipt)})},
		{"find_phone", "find a phone number with an amount", true, find(sdk.FindQuery{Text: known.Payer.Phone[4:] + " " + known.Amount.String()})},
		{"find_name", "find a name that one payer in seven has", true, find(sdk.FindQuery{Text: "awa"})},
		{"find_name_amount", "find common names and an amount, on one account", true, find(sdk.FindQuery{Text: "awa kone 20 500", Account: bench.SignedAccount})},
		{"find_miss", "find two common names that no payer has together", false, find(sdk.FindQuery{Text: "awa moussa"})},
	} {
		slowest, err := q.slowest(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", q.meaning, err)
		}
		figures = append(figures, bench.Single(q.name+"_ms", q.meaning+", ms", bench.Milliseconds(slowest)).AtMost(slowestFind))
	}
	return figures, nil
}
