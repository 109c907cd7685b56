// App is a merchant's program, which the compatibility tests build against each
// release and against today's code. It may use only what the first release has.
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
	flag.Parse()

	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()

	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	check(err)
	s := shop{db: db, faulty: *faulty}
	client, err := sdk.Open(ctx, sdk.Config{
		DatabaseURL:   os.Getenv("DATABASE_URL"),
		Accounts:      []sdk.Account{{Name: "till", Provider: provider{s}}},
		RetrySchedule: []time.Duration{5 * time.Minute},
		Now:           func() time.Time { return time.Now().Add(*ahead) },
	})
	check(err)
	if *isWorker {
		worker, err := client.NewWorker(s.workerConfig(os.Getenv("REDIS_URL")))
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
	http.HandleFunc("/expect", func(w http.ResponseWriter, r *http.Request) {
		var declaration sdk.Declaration
		err := json.NewDecoder(r.Body).Decode(&declaration)
		if err == nil {
			err = client.Expect(r.Context(), declaration)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go func() { check(http.Serve(listener, nil)) }()
	fmt.Println(listener.Addr())
	<-ctx.Done()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
