//go:build long && linux

package deploy_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSystemdAcceptsTheUnits(t *testing.T) {
	t.Parallel()
	backup, err := filepath.Abs("../../deploy/payonce-backup")
	require.NoError(t, err)
	installed := strings.NewReplacer("/usr/local/bin/payonce-backup", backup, "/usr/local/bin/payonce", payonce)
	dir, args := t.TempDir(), []string{"verify"}
	for _, unit := range []string{"payonce.socket", "payonce.service", "payonce-backup.service", "payonce-backup.timer"} {
		args = append(args, write(t, filepath.Join(dir, unit), installed.Replace(shipped(unit))))
	}
	// An unknown key is only a warning.
	assert.NotContains(t, run(t, exec.Command("systemd-analyze", args...)), "payonce")
}

// startCaddy serves the Caddyfile on loopback, with no TLS and no admin endpoint.
func startCaddy(t *testing.T, address, upstream string) {
	dir := t.TempDir()
	file := write(t, filepath.Join(dir, "Caddyfile"), shipped("Caddyfile", "log default {", "admin off\n\tauto_https off\n\tdefault_bind 127.0.0.1\n\tlog default {",
		"pay.shop.example", "http://"+address, setting("payonce.socket", "ListenStream=(.*)"), upstream))
	cmd := exec.Command("caddy", "run", "--config", file)
	cmd.Env = []string{"HOME=" + dir}
	start(t, cmd)
}

func TestARestartBehindCaddyFailsNoRequest(t *testing.T) {
	t.Parallel()
	s, socket, front := newSite(t), listen(t), freeAddress(t)
	s.url = "http://" + front
	startService := s.service(socket)
	stop := startService()
	startCaddy(t, front, socket.Addr().String())
	s.awaitHealth()

	var begun, sold, longest atomic.Int64
	var buyers sync.WaitGroup
	closing := make(chan struct{})
	closeShop := sync.OnceFunc(func() {
		close(closing)
		buyers.Wait()
	})
	defer closeShop()
	for range 4 {
		buyers.Go(func() {
			for {
				select {
				case <-closing:
					return
				case <-time.After(20 * time.Millisecond):
				}
				began := time.Now()
				assert.NoError(t, s.sell(fmt.Sprint("2026/", begun.Add(1))))
				longest.Store(max(longest.Load(), int64(time.Since(began))))
				sold.Add(1)
			}
		})
	}
	awaitSales := func() {
		enough := sold.Load() + 12
		await(t, "more sales", func() bool { return sold.Load() >= enough })
	}
	for range 3 {
		awaitSales()
		stop()
		stop = startService()
	}
	awaitSales()
	closeShop()

	t.Logf("%d sales, of which the slowest took %s", sold.Load(), time.Duration(longest.Load()))
	for i := range sold.Load() {
		s.awaitSold(fmt.Sprint("2026/", i+1))
	}
}
