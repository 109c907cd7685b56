package sdk_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// limitedRole makes a role that Postgres allows so many connections, and returns
// its name and what makes a client use it.
func (r *rig) limitedRole(limit int) (string, func(*sdk.Config)) {
	role := "limited_" + strings.ToLower(rand.Text())
	address, err := url.Parse(r.servers.DatabaseURL)
	require.NoError(r.t, err)
	r.exec(fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD 'secret' CONNECTION LIMIT %d IN ROLE %q`, role, limit, address.User.Username()))
	r.t.Cleanup(func() {
		_, err := r.DB.ExecContext(context.Background(), `DROP ROLE `+role)
		require.NoError(r.t, err)
	})
	address.User = url.UserPassword(role, "secret")
	return role, func(c *sdk.Config) { c.DatabaseURL = address.String() }
}

func (r *rig) connectionsOf(role string) int {
	return r.count(`pg_stat_activity WHERE usename = '` + role + `'`)
}

func TestTwentyConnectionsServeARushOfCheckoutsAndLeaveRoomForACommand(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t)
	role, limited := r.limitedRole(20)
	client := r.open(limited)
	client.Handler("/webhooks")
	require.GreaterOrEqual(t, r.connectionsOf(role), 2)
	r.run(r.newWorker(client, r.worker))

	const orders = 60
	rush := func(client *sdk.Client, batch string) []sdk.Link {
		return atOnce(orders, func(i int) sdk.Link {
			order := checkoutOf(5000)
			order.Reference = fmt.Sprint(batch, i)
			link, err := client.Start(t.Context(), order)
			require.NoError(t, err)
			_, err = client.OrderStatus(t.Context(), sdk.OrderRef{Reference: order.Reference})
			require.NoError(t, err)
			return link
		})
	}
	links := rush(client, "O")
	answers := atOnce(orders, func(i int) int { return send(client, "a", paid(links[i].TransactionID, links[i].Reference)) })
	require.Equal(t, slices.Repeat([]int{http.StatusOK}, orders), answers)
	r.await(orders, `credits`)
	require.LessOrEqual(t, r.connectionsOf(role), 14)

	config := r.config
	limited(&config)
	successor, err := client.OpenSuccessor(t.Context(), config)
	require.NoError(t, err)
	defer successor.Close()
	stop := r.run(r.newWorker(successor, r.worker))
	defer stop()
	rush(successor, "P")
	require.LessOrEqual(t, r.connectionsOf(role), 14)

	_, err = r.open(limited).Health(t.Context())
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, post(client.ReadyHandler(), "/", "").Code)
}

func TestEveryHandlerMayCallTheClient(t *testing.T) {
	t.Parallel()
	for limit, handlers := range map[int]int{0: 8, 7: 1} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			client := r.open(func(c *sdk.Config) { c.MaxConnections = limit })
			var entered sync.WaitGroup
			entered.Add(handlers)
			r.worker.OnSuccess = func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
				entered.Done()
				entered.Wait()
				if _, err := client.Cases(ctx, sdk.CaseQuery{}); err != nil {
					return err
				}
				return credit(ctx, tx, p)
			}
			for i := range handlers {
				r.deliver(paid(fmt.Sprint("T", i), ""))
			}
			r.run(r.newWorker(client, r.worker))
			r.await(handlers, `credits`)
		})
	}
}

func TestAHandlerGetsNoneOfTheSDKsPlannerSettings(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, _ sdk.Payment) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO told (what, about) VALUES (current_setting('enable_seqscan'), current_setting('plan_cache_mode'))`)
		return err
	}), func(r *rig) { r.config.MaxConnections = 7 })
	for i := range 3 {
		// These take every shared connection, so that the handler's has been theirs.
		atOnce(20, func(j int) error {
			return r.Client.Expect(t.Context(), sdk.Declaration{Account: "b", Reference: fmt.Sprint(i, "-", j), Amount: sdk.XOF(100)})
		})
		r.settle(paid(fmt.Sprint("T", i), ""))
	}
	require.Equal(t, slices.Repeat([]string{"on auto"}, 3), r.told())
}

func TestTooFewConnectionsAreSaidAtStartUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	config := r.config
	config.MaxConnections = 3
	require.ErrorContains(t, config.Validate(), "MaxConnections")

	_, err := r.open(func(c *sdk.Config) { c.MaxConnections = 6 }).NewWorker(r.worker)
	require.ErrorContains(t, err, "MaxConnections must be at least 7")
	busy := r.worker
	busy.Concurrency = 10
	_, err = r.open(func(c *sdk.Config) { c.MaxConnections = 14 }).NewWorker(busy)
	require.ErrorContains(t, err, "MaxConnections must be at least 16")

	_, six := r.limitedRole(6)
	_, err = r.open(six).NewWorker(r.worker)
	require.ErrorIs(t, err, sdk.ErrInvalid)
	require.ErrorContains(t, err, "Postgres allows this role 6 connections")

	var log strings.Builder
	_, ten := r.limitedRole(10)
	r.newWorker(r.open(ten, func(c *sdk.Config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) }), r.worker)
	require.Contains(t, log.String(), "allowed=10 wanted=14")
}

func TestAReceiverWithoutAConnectionIsNotReady(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	role, limited := r.limitedRole(20)
	client := r.open(limited)
	r.exec(`ALTER ROLE ` + role + ` CONNECTION LIMIT 0`)

	_, err := client.Cases(t.Context(), sdk.CaseQuery{})
	require.NoError(t, err, "its other connections still work")
	require.Equal(t, http.StatusServiceUnavailable, send(client, "a", paid("T1", "")))
	require.Equal(t, http.StatusServiceUnavailable, post(client.ReadyHandler(), "/", "").Code)

	r.exec(`ALTER ROLE ` + role + ` CONNECTION LIMIT 20`)
	require.Equal(t, http.StatusOK, post(client.ReadyHandler(), "/", "").Code)
	require.Equal(t, http.StatusOK, send(client, "a", paid("T1", "")))
}
