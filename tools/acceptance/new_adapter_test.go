//go:build long

package acceptance_test

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/buyer"
)

// outsider works in a folder outside the checkout.
type outsider struct {
	t   *testing.T
	dir string
	env []string
}

func (o outsider) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = o.dir, append(os.Environ(), o.env...)
	return cmd
}

func (o outsider) run(program string, args ...string) string {
	o.t.Helper()
	output, err := o.command(program, args...).CombinedOutput()
	require.NoError(o.t, err, "%s %s: %s", program, args, output)
	return string(output)
}

// start runs a program until the test ends. lineWith reads its output on to the line
// that holds a text, and returns what follows the text.
func (o outsider) start(program string, args ...string) (cmd *exec.Cmd, lineWith func(text string) string) {
	cmd = o.command(program, args...)
	output, err := cmd.StdoutPipe()
	require.NoError(o.t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(o.t, cmd.Start())
	stop := func() { _ = cmd.Process.Signal(os.Interrupt) }
	watchdog := time.AfterFunc(3*time.Minute, stop)
	o.t.Cleanup(func() {
		watchdog.Stop()
		stop()
		_ = cmd.Wait()
	})
	lines := bufio.NewScanner(output)
	return cmd, func(text string) string {
		for lines.Scan() {
			o.t.Log(lines.Text())
			if _, rest, found := strings.Cut(lines.Text(), text); found {
				return rest
			}
		}
		require.FailNow(o.t, program+" never printed "+text)
		return ""
	}
}

func (o outsider) freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(o.t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestAnOutsidersAdapterSellsATicket(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	stock := filepath.Join(t.TempDir(), "payonce")
	outsider{t: t, dir: checkout}.run("go", "build", "-o", stock, "./cmd/payonce")

	// GONOSUMDB and GOVCS leave the module proxy as the only host that Go may ask.
	o := outsider{t: t, dir: t.TempDir(), env: []string{"GOWORK=off", "GONOSUMDB=*", "GOVCS=*:off"}}
	o.run(stock, "new-adapter", "fedapay", "--module", "example.com/shop/fedapay")
	o.dir = filepath.Join(o.dir, "fedapay")
	o.run("go", "mod", "edit", "-replace", "github.com/payonce/payonce="+checkout)
	o.run("go", "mod", "tidy")
	o.run("go", "build", "./cmd/payonce")
	payonce := filepath.Join(o.dir, "payonce")

	o.recordAPayment(payonce)
	tests := o.run("go", "test", "-v", "./...")
	for _, name := range []string{"TestConformance", "TestRecordedPayments", "TestReplay"} {
		assert.Contains(t, tests, "--- PASS: "+name)
	}
	o.sellATicket(payonce, filepath.Join(checkout, "examples/php-shop/shop.php"))
}

// recordAPayment makes the first payment with the sandbox's simulator as the provider.
func (o outsider) recordAPayment(payonce string) {
	_, sandbox := o.start(payonce, "sandbox", "--port", "0")
	for _, setting := range []string{"WEBHOOK_SECRET", "API_KEY", "BASE_URL"} {
		o.env = append(o.env, "PAYONCE_LIVE_FEDAPAY_"+setting+"="+sandbox("FEDAPAY_"+setting+"="))
	}
	address := o.freeAddress()
	cmd, trial := o.start(payonce, "first-payment", "fedapay", "--listen", address, "--webhook-url", "http://"+address+"/", "--save", "testdata/first-payment.json")
	buyer.Open(o.t, trial(" at: ")).Pay("1")
	trial("held       the masked recording replays offline")
	require.NoError(o.t, cmd.Wait())
}

func (o outsider) sellATicket(payonce, shopFile string) {
	shop, database := o.freeAddress(), filepath.Join(o.t.TempDir(), "shop.sqlite")
	_, server := o.start(payonce, "serve", "--sandbox", "--listen", "127.0.0.1:0", "--events-url", "http://"+shop+"/payonce")
	o.env = append(o.env, strings.Fields(server("export "))...)
	o.env = append(o.env, "PAYONCE_ACCOUNT=fedapay", "SHOP_URL=http://"+shop, "SHOP_DB="+database)
	_, php := o.start("php", "-q", "-S", shop, shopFile)
	php("started")

	assert.Equal(o.t, "paid", buyer.Open(o.t, "http://"+shop).Post(nil).Choose("fedapay").Pay("5").State())
	assert.Contains(o.t, server("fedapay: "), "5 webhooks answered 200 200 200 200 200")

	const tickets = `$db = new PDO("sqlite:$argv[1]"); echo $db->query("SELECT count(*) || ' for ' || sum(amount) FROM tickets")->fetchColumn();`
	require.EventuallyWithT(o.t, func(c *assert.CollectT) {
		sold, err := o.command("php", "-r", tickets, database).CombinedOutput()
		require.NoError(c, err)
		require.Equal(c, "1 for 5000", string(sold))
	}, time.Minute, 200*time.Millisecond)
}
