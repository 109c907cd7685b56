// App is a merchant's program, which the compatibility tests build against each
// release and against today's code. What the first release lacks is in orders.go.
//
// It prints a line once it is ready, a receiver's being its address, and stops
// when its standard input ends.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver

	"github.com/payonce/payonce/sdk"
)

func main() {
	isWorker := flag.Bool("worker", false, "run a worker in place of a receiver")
	faulty := flag.Bool("faulty", false, "go wrong as each order's name says")
	ahead := flag.Duration("ahead", 0, "how far ahead the clock is")
	purgeAfter := flag.Duration("purge-after", 0, "the worker's PurgeAfter")
	full := flag.Bool("full", false, "use checkouts, refunds, ledgers and OnCase too")
	// As JSON, because a release then ignores the settings that it lacks.
	accounts := flag.String("accounts", `[{"Name": "till", "CreditUndeclared": true}]`, "the accounts")
	flag.Parse()

	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()

	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	check(err)
	s := shop{db: db, faulty: *faulty}
	config := sdk.Config{
		DatabaseURL:   os.Getenv("DATABASE_URL"),
		RetrySchedule: []time.Duration{5 * time.Minute},
		Now:           func() time.Time { return time.Now().Add(*ahead) },
	}
	check(json.Unmarshal([]byte(*accounts), &config.Accounts))
	for i := range config.Accounts {
		config.Accounts[i].Provider = provider{s}
	}
	workerConfig := s.workerConfig(os.Getenv("REDIS_URL"))
	workerConfig.PurgeAfter = *purgeAfter
	if *full {
		s.takeOrders(&config, &workerConfig)
	}

	client, err := sdk.Open(ctx, config)
	check(err)
	if *isWorker {
		worker, err := client.NewWorker(workerConfig)
		check(err)
		fmt.Println("working")
		check(worker.Run(ctx))
	} else {
		receive(ctx, client)
	}
	check(client.Close())
}

func receive(ctx context.Context, client *sdk.Client) {
	http.Handle("/webhooks/", client.Handler("/webhooks"))
	route("/expect", func(ctx context.Context, d sdk.Declaration) (struct{}, error) {
		return struct{}{}, client.Expect(ctx, d)
	})
	route("/health", func(ctx context.Context, _ struct{}) (sdk.Health, error) { return client.Health(ctx) })
	routeOrders(client)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go func() { check(http.Serve(listener, nil)) }()
	fmt.Println(listener.Addr())
	<-ctx.Done()
}

// route offers a call of the client over HTTP, in JSON.
func route[In, Out any](path string, call func(context.Context, In) (Out, error)) {
	http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out Out
		err := json.NewDecoder(r.Body).Decode(&in)
		if err == nil {
			out, err = call(r.Context(), in)
		}
		if err == nil {
			err = json.NewEncoder(w).Encode(out)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
