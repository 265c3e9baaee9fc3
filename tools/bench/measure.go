//go:build linux

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

// A sample is what one search cost.
type sample struct {
	seconds     float64
	probes      int
	requests    int64   // that the API got
	downloaded  float64 // megabytes
	cpu, ownCPU float64 // seconds, with and without child processes
	peak        float64 // megabytes of memory, without child processes
}

func median(samples []sample) sample {
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
	return samples[len(samples)/2]
}

// measure runs a command with home as its home directory, and returns what it printed.
func (b bench) measure(server *releasetest.Server, home string, args ...string) (sample, []byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.Env = []string{
		"HOME=" + home, "PATH=" + filepath.Dir(b.terraform) + ":/usr/bin:/bin",
		"SSL_CERT_FILE=" + server.CAFile, "CHECKPOINT_DISABLE=1",
	}
	server.ResetCounts()
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return sample{}, nil, err
	}
	var s sample
	s.ownCPU, s.peak = watch(cmd.Process.Pid)
	if err := cmd.Wait(); err != nil {
		return s, nil, fmt.Errorf("%s: %w\n%s", args[0], err, &stderr)
	}
	s.seconds = time.Since(began).Seconds()
	s.downloaded = float64(server.BytesServed()) / megabyte
	s.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return s, stdout.Bytes(), nil
}

// watch follows a process to its end, and returns its own CPU seconds and peak megabytes.
func watch(pid int) (cpu, peak float64) {
	const ticksPerSecond, userTicks = 100, 11
	for ended := false; !ended; time.Sleep(5 * time.Millisecond) {
		var info unix.Siginfo
		err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT|unix.WNOHANG, nil)
		ended = err != nil || info.Signo != 0
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
			_, _ = fmt.Sscan(rest, &peak)
		}
	}
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > userTicks+1 {
		var user, system float64
		_, _ = fmt.Sscan(fields[userTicks]+" "+fields[userTicks+1], &user, &system)
		cpu = (user + system) / ticksPerSecond
	}
	return cpu, peak * 1024 / megabyte
}

// search measures tfbisect, and checks its answer.
func (b bench) search(server *releasetest.Server, home, config, want string, flags ...string) (sample, error) {
	s, out, err := b.measure(server, home, append([]string{b.tool, "run", config, "--format", "json"}, flags...)...)
	var r report.Report
	if err == nil {
		err = json.Unmarshal(out, &r)
	}
	if err == nil && (r.Introduced == nil || *r.Introduced != want) {
		err = fmt.Errorf("tfbisect did not find %s:\n%s", want, out)
	}
	for _, p := range r.Probes {
		s.probes += p.Runs
	}
	return s, err
}
