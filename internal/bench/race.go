//go:build linux

package main

import (
	_ "embed"
	"fmt"
	"os"
	"strconv"

	"github.com/tfbisect/tfbisect/internal/release/releasetest"
)

//go:embed baseline.sh
var baseline string

const raceReleases = 250

// race times the script, and tfbisect cold and warm, on bugs of several ages.
func (b bench) race() error {
	server, err := b.registry(raceReleases, *size, *rate*megabyte)
	if err != nil {
		return err
	}
	defer server.Close()
	server.Warm()
	fmt.Printf("%d releases of %d MB, at %d MB/s each; median of %d\n\n", raceReleases, *size, *rate, *repeats)
	fmt.Println("| Bug's age | Run | Seconds | Probes | MB downloaded | Against the script |\n|---|---|---|---|---|---|")
	for _, age := range []int{1, 8, 100} {
		config, err := b.config(server, raceReleases, age, "")
		if err != nil {
			return err
		}
		var runs [3][]sample
		for range *repeats {
			samples, err := b.heat(server, config, release(raceReleases-age))
			if err != nil {
				return err
			}
			for i, s := range samples {
				runs[i] = append(runs[i], s)
			}
		}
		for i, name := range []string{"script", "tfbisect, cold", "tfbisect, warm"} {
			s := median(runs[i])
			fmt.Printf("| %d | %s | %.1f | %d | %.0f | %.1fx |\n", age, name, s.seconds, s.probes, s.downloaded, median(runs[0]).seconds/s.seconds)
		}
	}
	fmt.Println()
	return nil
}

// heat runs the script, then tfbisect twice, in a new home folder.
func (b bench) heat(server *releasetest.Server, config, want string) (samples [3]sample, err error) {
	home, err := os.MkdirTemp(b.dir, "home")
	if err != nil {
		return samples, err
	}
	defer func() { _ = os.RemoveAll(home) }()
	script, out, err := b.measure(server, home, "/bin/sh", "-c", baseline, "baseline", config, strconv.Itoa(raceReleases))
	if err != nil {
		return samples, err
	}
	if _, err := fmt.Sscanf(string(out), want+" %d", &script.probes); err != nil {
		return samples, fmt.Errorf("the script printed %q, not %s", out, want)
	}
	samples[0] = script
	for i := 1; i < len(samples) && err == nil; i++ {
		samples[i], err = b.search(server, home, config, want)
	}
	return samples, err
}
