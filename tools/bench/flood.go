package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
)

const (
	mostForgeries = 1_000_000

	// largeForgery is just under the size that is refused unread.
	largeForgery = 250 << 10

	realConnections = 4
	realPause       = 100 * time.Millisecond

	mostGrowthMiB = 10
)

// A forgery is a sort of request to flood the benchmark's own receiver with.
type forgery struct {
	name, meaning string
	request       []byte
}

func measureFlood(ctx context.Context, l *lab) ([]bench.Section, error) {
	forged, err := l.Wave.PaidWebhook(simulator.WebhookOptions{Forged: true})
	if err != nil {
		return nil, err
	}
	// Random text, because Postgres would compress a repeated byte to nothing.
	padding := simulator.RandomText("abcdefghijklmnopqrstuvwxyz0123456789", largeForgery)
	padded := bytes.Replace(forged.Body, []byte("{"), []byte(`{"padding":"`+padding+`",`), 1)

	var sections []bench.Section
	for _, f := range []forgery{
		{"small", "webhooks with a wrong signature", bench.Serialise(bench.SignedAccount, forged.Header, forged.Body)},
		{"large", fmt.Sprintf("%d KiB webhooks with a wrong signature", largeForgery>>10), bench.Serialise(bench.SignedAccount, forged.Header, padded)},
		{"token", "unknown tokens, each looked up in Postgres", bench.Serialise(bench.TokenAccount, nil, []byte(rand.Text()))},
	} {
		l.Say("Flood: %s", f.meaning)
		s, err := l.flood(ctx, f)
		if err != nil {
			return nil, err
		}
		sections = append(sections, s)
	}
	return sections, nil
}

func (l *lab) flood(ctx context.Context, f forgery) (bench.Section, error) {
	r, err := l.FreshRig(ctx, bench.PayonceSide, l.Wave)
	if err != nil {
		return bench.Section{}, err
	}
	defer r.Stop()
	trickle, err := realWebhooks(ctx, r, realConnections*int(l.Duration/realPause))
	if err != nil {
		return bench.Section{}, err
	}
	sizeBefore, err := tablesMiB(ctx, r)
	if err != nil {
		return bench.Section{}, err
	}

	var forged, genuine bench.Outcome
	var loads errgroup.Group
	forgeries := slices.Repeat([][]byte{f.request}, mostForgeries)
	loads.Go(func() (err error) {
		forged, err = bench.Load{Requests: forgeries, Connections: manyConnections, Limit: l.Duration}.Send(ctx, r.Receiver.Addr)
		return err
	})
	loads.Go(func() (err error) {
		genuine, err = bench.Load{Requests: trickle, Connections: realConnections, Pause: realPause, Limit: l.Duration}.Send(ctx, r.Receiver.Addr)
		return err
	})
	if err := loads.Wait(); err != nil {
		return bench.Section{}, err
	}
	if accepted := forged.Count(http.StatusOK); accepted > 0 {
		return bench.Section{}, fmt.Errorf("%d forged requests were answered 200", accepted)
	}
	peak := r.Receiver.PeakMiB()
	// Stopping writes the last counts of refused requests.
	if err := r.Receiver.Stop(); err != nil {
		return bench.Section{}, err
	}
	sizeAfter, err := tablesMiB(ctx, r)

	prefix := "flood_" + f.name + "_"
	return bench.Section{
		Title: fmt.Sprintf("A flood of %s: %d connections for %s, among %d real webhooks", f.meaning, manyConnections, l.Duration, len(genuine.Answers)),
		Figures: []bench.Figure{
			bench.Single(prefix+"requests", "forged requests sent", float64(len(forged.Answers))),
			bench.Single(prefix+"growth_mib", "the database's growth, real webhooks included, MiB", sizeAfter-sizeBefore).AtMost(mostGrowthMiB),
			bench.Single(prefix+"slowest_ms", "a real webhook's slowest answer, ms", bench.Percentile(genuine.Latencies(), 100)).AtMost(slowestAnswer),
			bench.Single(prefix+"refused", "real webhooks not answered 200", float64(len(genuine.Answers)-genuine.Count(http.StatusOK))).AtMost(0),
			bench.Single(prefix+"peak_mib", "the receiver's peak resident memory, MiB (Linux only)", peak),
		},
	}, err
}

// realWebhooks alternates signed ones with ones that carry a declared token,
// which must wait their turn among forged look-ups.
func realWebhooks(ctx context.Context, r *bench.Rig, count int) ([][]byte, error) {
	client, err := bench.OpenClient(ctx, r.DB.URL, r.Sender.URL())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	signed, err := r.Sender.Batch(count / 2)
	if err != nil {
		return nil, err
	}
	var requests [][]byte
	for i, request := range signed.Requests {
		token, name := rand.Text(), fmt.Sprintf("TOKEN-%d", i)
		err := client.Expect(ctx, sdk.Declaration{Account: bench.TokenAccount, TransactionID: name, Reference: name, Amount: sdk.XOF(5000), Token: token})
		if err != nil {
			return nil, err
		}
		requests = append(requests, request, bench.Serialise(bench.TokenAccount, nil, []byte(token)))
	}
	return requests, nil
}

func tablesMiB(ctx context.Context, r *bench.Rig) (mib float64, err error) {
	err = r.DB.QueryRowContext(ctx, `SELECT sum(pg_total_relation_size(oid)) / 1048576 FROM pg_class
		WHERE relnamespace = 'payonce'::regnamespace AND relkind = 'r'`).Scan(&mib)
	return mib, err
}
