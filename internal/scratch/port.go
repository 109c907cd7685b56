package scratch

import (
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
)

const loopback = "127.0.0.1"

// randomPort stays below the range that systems assign to outgoing
// connections, one of which could take the port of a stopped server.
func randomPort() int { return 12000 + rand.IntN(20000) }

// onFreePort calls start with ports from pick until one is not taken. The
// server's own bind is the test: a check beforehand would be a race.
func onFreePort(pick func() int, start func(port int) error) error {
	var err error
	for range 20 {
		if err = start(pick()); err == nil || !portTaken(err) {
			break
		}
	}
	return err
}

// portTaken recognises the wording of Postgres, PgBouncer, Redis and package net.
func portTaken(err error) bool {
	text := err.Error()
	return strings.Contains(text, "could not bind") || strings.Contains(text, "bind: ") || strings.Contains(text, "bind(): ")
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// FreeAddress returns a loopback address for a program that will listen later.
func FreeAddress() (free string, err error) {
	err = onFreePort(randomPort, func(port int) error {
		free = address(port)
		listener, err := net.Listen("tcp", free)
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return free, err
}
