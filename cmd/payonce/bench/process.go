package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"
)

// ChildPatience bounds a child's start and its stop.
const ChildPatience = 30 * time.Second

// Process is a running receiver or worker.
type Process struct {
	Addr string

	cmd      *exec.Cmd
	input    io.Closer
	stopping atomic.Bool
	ended    chan struct{}
	failure  error
}

// StartProcess returns once the child is ready.
func (l *Lab) StartProcess(ctx context.Context, config ChildConfig) (*Process, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, executable, l.childArgs...)
	var log bytes.Buffer
	cmd.Stderr = &log
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the %s: %w", config.Role, err)
	}
	p := &Process{cmd: cmd, input: input, ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		err := cmd.Wait()
		if asked := p.stopping.Load(); err != nil || !asked {
			const tail = 2000
			p.failure = fmt.Errorf("the %s ended (%s): %s", config.Role, cmd.ProcessState, log.Bytes()[max(log.Len()-tail, 0):])
			l.abort(p.failure)
		}
	}()

	defer time.AfterFunc(ChildPatience, p.kill).Stop()
	if err := json.NewEncoder(input).Encode(config); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	p.Addr = strings.TrimSpace(line)
	return p, nil
}

// Stop may be called again.
func (p *Process) Stop() error {
	p.stopping.Store(true)
	_ = p.input.Close()
	defer time.AfterFunc(ChildPatience, p.kill).Stop()
	<-p.ended
	return p.failure
}

func (p *Process) kill() { _ = p.cmd.Process.Kill() }
