package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
)

// machine is what the figures were measured on. The processor and memory are
// known on Linux only.
type machine struct {
	System    string `json:"system"`
	Cores     int    `json:"cores"`
	Processor string `json:"processor,omitempty"`
	MemoryMiB Number `json:"memory_mib"`
	Payonce   string `json:"payonce"`
	Go        string `json:"go"`
	Postgres  string `json:"postgres"`
	Redis     string `json:"redis"`
}

func describeMachine(ctx context.Context, l *Lab) (machine, error) {
	m := machine{
		System: runtime.GOOS + "/" + runtime.GOARCH, Cores: runtime.GOMAXPROCS(0), Go: runtime.Version(),
		Processor: procField("cpuinfo", "model name"), MemoryMiB: Number(math.Round(procMiB("meminfo", "MemTotal"))),
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		m.Payonce = build.Main.Version
	}
	var durable bool
	err := l.Database.QueryRowContext(ctx, `SELECT split_part(current_setting('server_version'), ' ', 1),
		current_setting('fsync') = 'on' AND current_setting('synchronous_commit') = 'on'`).Scan(&m.Postgres, &durable)
	if err != nil {
		return machine{}, err
	}
	if !durable {
		return machine{}, fmt.Errorf("the benchmark needs fsync and synchronous_commit on, and PGOPTIONS is %q", os.Getenv("PGOPTIONS"))
	}
	info, err := l.redis.Info(ctx, "server").Result()
	m.Redis = field(info, "redis_version")
	return m, err
}

func (m machine) String() string {
	hardware := fmt.Sprintf("%s, %d cores of %s", m.System, m.Cores, cmp.Or(m.Processor, "an unknown processor"))
	if m.MemoryMiB.measured() {
		hardware += fmt.Sprintf(", %s MiB", m.MemoryMiB)
	}
	return fmt.Sprintf("%s, shared by the servers and the load\npayonce %s, %s, Postgres %s (fsync and synchronous_commit on), Redis %s",
		hardware, m.Payonce, m.Go, m.Postgres, m.Redis)
}
