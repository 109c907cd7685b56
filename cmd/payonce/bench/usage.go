package bench

import (
	"fmt"
	"math"
	"os"
	"strings"
)

// PeakMiB is the most memory that the process has had resident, or NaN outside Linux.
func (p *Process) PeakMiB() float64 {
	return procMiB(fmt.Sprintf("%d/status", p.cmd.Process.Pid), "VmHWM")
}

// cpuSeconds is the process's user and system time so far, or NaN outside Linux.
func (p *Process) cpuSeconds() float64 {
	return statSeconds(procFile(fmt.Sprintf("%d/stat", p.cmd.Process.Pid)))
}

func statSeconds(stat string) float64 {
	const userField, ticksPerSecond = 11, 100
	// Fields are counted from after the program's name, which may hold spaces.
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	var user, system float64
	if _, err := fmt.Sscan(strings.Join(fields[min(userField, len(fields)):], " "), &user, &system); err != nil {
		return math.NaN()
	}
	return (user + system) / ticksPerSecond
}

// field reads lines of "name: value".
func field(text, name string) string {
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// procFile is empty on a system without Linux's /proc.
func procFile(path string) string {
	text, _ := os.ReadFile("/proc/" + path)
	return string(text)
}

func procField(path, name string) string { return field(procFile(path), name) }

// procMiB is NaN if the field cannot be read.
func procMiB(path, name string) float64 {
	var kib float64
	if _, err := fmt.Sscanf(procField(path, name), "%f kB", &kib); err != nil {
		return math.NaN()
	}
	return kib / 1024
}
