package fence

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// refusalCounters count, for this network namespace, the destinations without
// a route and the dials and datagrams to a loopback port where nothing listens.
var refusalCounters = []string{"OutNoRoutes", "AttemptFails", "NoPorts", "Ip6OutNoRoutes", "Udp6NoPorts"}

func countRefusals() (int, error) {
	v4, err := os.ReadFile("/proc/net/snmp")
	if err != nil {
		return 0, fmt.Errorf("reading the network counters: %w", err)
	}
	v6, _ := os.ReadFile("/proc/net/snmp6") // absent where IPv6 is switched off

	total := 0
	add := func(name, value string) {
		if slices.Contains(refusalCounters, name) {
			n, _ := strconv.Atoi(value)
			total += n
		}
	}
	// snmp alternates rows of names and rows of values; snmp6 has a pair a line.
	for rows := strings.Split(string(v4), "\n"); len(rows) >= 2; rows = rows[2:] {
		names := strings.Fields(rows[0])
		values := strings.Fields(rows[1])
		for i := range min(len(names), len(values)) {
			add(names[i], values[i])
		}
	}
	for words := strings.Fields(string(v6)); len(words) >= 2; words = words[2:] {
		add(words[0], words[1])
	}
	return total, nil
}

// markRefusal writes the last time first, so whoever sees a first sees a last.
func (f *Fence) markRefusal(t time.Time) {
	f.markLatest(lastRefusal, t)
	f.mark(firstRefusal, t)
}

// markLatest replaces the time under name. Several processes may do so at once.
func (f *Fence) markLatest(name string, t time.Time) {
	next := name + "." + rand.Text()
	f.mark(next, t)
	_ = os.Rename(f.path(next), f.path(name))
}

// markFirstWork keeps the count of refusals at the time when a provider is first asked about a resource.
func (f *Fence) markFirstWork() {
	n, _ := countRefusals() // if it is too low, more counts as refused in the plan
	_ = os.Symlink(strconv.Itoa(n), f.path(refusedInSetUp))
}

// markRefusalInPlan notes whether anything has been refused since then, if no change has begun.
// It goes by counts, as the time of a refusal is only known roughly.
func (f *Fence) markRefusalInPlan() {
	inSetUp, unmarked := os.Readlink(f.path(refusedInSetUp))
	n, err := countRefusals()
	if unmarked == nil && (err != nil || strconv.Itoa(n) != inSetUp) && f.FirstChange().IsZero() {
		f.mark(refusalInPlan, time.Now())
	}
}
