package simulator

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// Plan says how unreliably webhooks are delivered. The zero value sends each
// once, in order, one at a time.
type Plan struct {
	// Seed fixes the random choices.
	Seed uint64

	// Copies is how many times each webhook is sent. The default is 1.
	Copies int

	// RepeatRate is the share of webhooks, from 0 to 1, that are sent 1 to 4
	// more times.
	RepeatRate float64

	// DropRate is the share of webhooks that are never sent.
	DropRate float64

	// Reorder shuffles the copies.
	Reorder bool

	// Delay holds back each copy by a random time up to this, in real time.
	Delay time.Duration

	// Concurrency is how many requests may be in flight. The default is 1.
	Concurrency int

	// Redeliver retries an unacknowledged copy as [Protocol.Redelivery] says, in
	// real time.
	Redeliver bool

	// MaxPause, if set, shortens the provider's pauses between attempts.
	MaxPause time.Duration

	// Resign signs each attempt afresh. Providers do not promise to.
	Resign bool

	// OnDelivery is called, concurrently, as each copy's last attempt ends.
	OnDelivery func(Delivery)
}

// Delivery is what became of one copy of a webhook.
type Delivery struct {
	Webhook Webhook

	// StatusCodes has the answer to each attempt, zero where none came.
	StatusCodes []int

	// Err is why the last attempt got no answer, or why it was not made.
	Err error

	// Took is the duration of the last attempt.
	Took time.Duration
}

// Acknowledged reports whether the last attempt was answered 2xx.
func (d Delivery) Acknowledged() bool {
	return len(d.StatusCodes) > 0 && d.StatusCodes[len(d.StatusCodes)-1]/100 == 2
}

// Deliver sends webhooks as planned, and returns once every copy is done with
// or ctx ends. It returns a Delivery for each copy, and none for a dropped webhook.
func (s *Simulator) Deliver(ctx context.Context, target Target, plan Plan, webhooks ...Webhook) []Delivery {
	random := rand.New(rand.NewPCG(plan.Seed, 0))
	deliveries := plan.copies(random, webhooks)
	c := courier{sim: s, target: target, plan: plan, slots: make(chan struct{}, max(plan.Concurrency, 1))}
	var running sync.WaitGroup
	for i := range deliveries {
		delivery := &deliveries[i]
		delay := time.Duration(random.Float64() * float64(plan.Delay))
		// Taking the slot here keeps the planned order.
		c.slots <- struct{}{}
		running.Go(func() {
			c.deliver(ctx, delivery, delay)
			<-c.slots
			if plan.OnDelivery != nil {
				plan.OnDelivery(*delivery)
			}
		})
	}
	running.Wait()
	return deliveries
}

func (p Plan) copies(random *rand.Rand, webhooks []Webhook) []Delivery {
	var deliveries []Delivery
	for _, webhook := range webhooks {
		if random.Float64() < p.DropRate {
			continue
		}
		copies := max(p.Copies, 1)
		if random.Float64() < p.RepeatRate {
			copies += 1 + random.IntN(4)
		}
		for range copies {
			deliveries = append(deliveries, Delivery{Webhook: webhook})
		}
	}
	if p.Reorder {
		random.Shuffle(len(deliveries), func(i, j int) { deliveries[i], deliveries[j] = deliveries[j], deliveries[i] })
	}
	return deliveries
}

type courier struct {
	sim    *Simulator
	target Target
	plan   Plan
	slots  chan struct{}
}

// deliver runs holding a slot, which it lends to others while it pauses.
func (c courier) deliver(ctx context.Context, d *Delivery, pause time.Duration) {
	for again := true; again; {
		if pause > 0 {
			<-c.slots
			_ = sleep(ctx, pause) // ctx is checked below
			c.slots <- struct{}{}
		}
		if d.Err = ctx.Err(); d.Err != nil {
			return
		}
		statusCode := c.attempt(ctx, d)
		pause, again = c.sim.protocol.Redelivery.next(len(d.StatusCodes), statusCode)
		again = again && c.plan.Redeliver
		pause = min(pause, cmp.Or(c.plan.MaxPause, pause))
	}
}

func (c courier) attempt(ctx context.Context, d *Delivery) (statusCode int) {
	if c.plan.Resign {
		d.Webhook = c.sim.Sign(d.Webhook)
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.sim.protocol.Redelivery.Timeout, 10*time.Second))
	defer cancel()
	started := time.Now()
	statusCode, d.Err = c.target(ctx, d.Webhook)
	d.Took = time.Since(started)
	d.StatusCodes = append(d.StatusCodes, statusCode)
	return statusCode
}
