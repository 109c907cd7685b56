package bench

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

func measureFlood(ctx context.Context, l *lab) ([]section, error) {
	forged, err := l.wave.paidWebhook(simulator.WebhookOptions{Forged: true})
	if err != nil {
		return nil, err
	}
	// Random text, because Postgres would compress a repeated byte to nothing.
	padding := simulator.RandomText("abcdefghijklmnopqrstuvwxyz0123456789", largeForgery)
	padded := bytes.Replace(forged.Body, []byte("{"), []byte(`{"padding":"`+padding+`",`), 1)

	var sections []section
	for _, f := range []forgery{
		{"small", "webhooks with a wrong signature", serialise(signedAccount, forged.Header, forged.Body)},
		{"large", fmt.Sprintf("%d KiB webhooks with a wrong signature", largeForgery>>10), serialise(signedAccount, forged.Header, padded)},
		{"token", "unknown tokens, each looked up in Postgres", serialise(tokenAccount, nil, []byte(rand.Text()))},
	} {
		l.say("Flood: %s", f.meaning)
		s, err := l.flood(ctx, f)
		if err != nil {
			return nil, err
		}
		sections = append(sections, s)
	}
	return sections, nil
}

func (l *lab) flood(ctx context.Context, f forgery) (section, error) {
	r, err := l.freshRig(ctx, payonceSide, l.wave)
	if err != nil {
		return section{}, err
	}
	defer r.stop()
	trickle, err := r.realWebhooks(ctx, realConnections*int(l.duration/realPause))
	if err != nil {
		return section{}, err
	}
	sizeBefore, err := r.tablesMiB(ctx)
	if err != nil {
		return section{}, err
	}

	var forged, genuine outcome
	var loads errgroup.Group
	forgeries := slices.Repeat([][]byte{f.request}, mostForgeries)
	loads.Go(func() (err error) {
		forged, err = load{requests: forgeries, connections: manyConnections, limit: l.duration}.send(ctx, r.receiver.addr)
		return err
	})
	loads.Go(func() (err error) {
		genuine, err = load{requests: trickle, connections: realConnections, pause: realPause, limit: l.duration}.send(ctx, r.receiver.addr)
		return err
	})
	if err := loads.Wait(); err != nil {
		return section{}, err
	}
	if accepted := forged.count(http.StatusOK); accepted > 0 {
		return section{}, fmt.Errorf("%d forged requests were answered 200", accepted)
	}
	peak := r.receiver.peakMiB()
	// Stopping writes the last counts of refused requests.
	if err := r.receiver.stop(); err != nil {
		return section{}, err
	}
	sizeAfter, err := r.tablesMiB(ctx)

	prefix := "flood_" + f.name + "_"
	return section{
		Title: fmt.Sprintf("A flood of %s: %d connections for %s, among %d real webhooks", f.meaning, manyConnections, l.duration, len(genuine.answers)),
		Figures: []figure{
			single(prefix+"requests", "forged requests sent", float64(len(forged.answers))),
			single(prefix+"growth_mib", "the database's growth, real webhooks included, MiB", sizeAfter-sizeBefore).atMost(mostGrowthMiB),
			single(prefix+"slowest_ms", "a real webhook's slowest answer, ms", percentile(genuine.latencies(), 100)).atMost(slowestAnswer),
			single(prefix+"refused", "real webhooks not answered 200", float64(len(genuine.answers)-genuine.count(http.StatusOK))).atMost(0),
			single(prefix+"peak_mib", "the receiver's peak resident memory, MiB (Linux only)", peak),
		},
	}, err
}

// realWebhooks alternates signed ones with ones that carry a declared token,
// which must wait their turn among forged look-ups.
func (r *rig) realWebhooks(ctx context.Context, count int) ([][]byte, error) {
	client, err := openClient(ctx, r.db.url, r.sender.URL())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	signed, err := r.sender.batch(count / 2)
	if err != nil {
		return nil, err
	}
	var requests [][]byte
	for i, request := range signed.requests {
		token, name := rand.Text(), fmt.Sprintf("TOKEN-%d", i)
		err := client.Expect(ctx, sdk.Declaration{Account: tokenAccount, TransactionID: name, Reference: name, Amount: sdk.XOF(5000), Token: token})
		if err != nil {
			return nil, err
		}
		requests = append(requests, request, serialise(tokenAccount, nil, []byte(token)))
	}
	return requests, nil
}

func (r *rig) tablesMiB(ctx context.Context) (mib float64, err error) {
	err = r.db.QueryRowContext(ctx, `SELECT sum(pg_total_relation_size(oid)) / 1048576 FROM pg_class
		WHERE relnamespace = 'payonce'::regnamespace AND relkind = 'r'`).Scan(&mib)
	return mib, err
}
