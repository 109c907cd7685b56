package main

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

func orderNumber(fan int) string { return fmt.Sprintf("CONCERT-%04d", fan+1) }

// rush has every fan pay, posts the webhooks and their repeats in a random order,
// and returns the longest wait for an answer.
func rush(ctx context.Context, orange *simulator.Simulator, url string) (slowest time.Duration, err error) {
	webhooks := make([]simulator.Webhook, fans)
	for fan := range webhooks {
		payment, err := orange.Create(simulator.Order{Reference: orderNumber(fan), Amount: sdk.XOF(price)})
		if err != nil {
			return 0, err
		}
		if _, err := orange.Pay(payment.ID); err != nil {
			return 0, err
		}
		if webhooks[fan], err = orange.Webhook(payment.ID, simulator.WebhookOptions{}); err != nil {
			return 0, err
		}
	}
	webhooks = append(webhooks, webhooks[:repeats]...)

	plan := simulator.Plan{Reorder: true, Concurrency: 100}
	for _, delivery := range orange.Deliver(ctx, simulator.ToURL(url), plan, webhooks...) {
		if delivery.Err != nil {
			return 0, fmt.Errorf("post a webhook: %w", delivery.Err)
		}
		if !delivery.Acknowledged() {
			return 0, fmt.Errorf("a webhook was answered %d", delivery.StatusCodes[0])
		}
		slowest = max(slowest, delivery.Took)
	}
	return slowest, nil
}
