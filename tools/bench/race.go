//go:build linux

package main

import (
	_ "embed"
	"fmt"
	"math"
	"os"

	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

//go:embed baseline.sh
var baseline string

const (
	raceReleases = 250
	planted      = "panic: planted"
	// lockedBefore is how many releases back the last commit's lock file is, in the row that has git history.
	lockedBefore = 119
)

var ages = []int{1, 8, 100}

// commitOlderLock commits the lock file with another version in it, and leaves the present one in its place.
const commitOlderLock = `set -eu
cd "$1"
cp .terraform.lock.hcl "$HOME/lock"
sed "s/\"$2\"/\"$3\"/" "$HOME/lock" >.terraform.lock.hcl
git init -q && git add .terraform.lock.hcl
git -c user.name=bench -c user.email=bench@example.com commit -qm 'Lock the provider'
cp "$HOME/lock" .terraform.lock.hcl`

// A row is the samples of one way to search.
type row struct {
	name    string
	samples []sample
}

// race times the script, and tfbisect cold and warm, on bugs of several ages.
func (b bench) race() error {
	server, err := b.registry(firstReleases(raceReleases), *size, *rate*megabyte)
	if err != nil {
		return err
	}
	defer server.Close()
	server.Warm()
	fmt.Printf("%d releases of %d MB, on one link of %d MB/s; median of %d\n\n", raceReleases, *size, *rate, *repeats)
	fmt.Println("| Bug's age | Run | Seconds | Probes | MB downloaded | Against the script |")
	fmt.Println("|---|---|---|---|---|---|")
	product := 1.0
	for i, age := range ages {
		rows, err := b.heats(server, age, i == len(ages)-1)
		if err != nil {
			return err
		}
		script := median(rows[0].samples)
		cold := median(rows[1].samples)
		product *= script.seconds / cold.seconds
		for _, r := range rows {
			s := median(r.samples)
			fmt.Printf("| %d | %s | %.1f | %d | %.0f | %.2fx |\n",
				age, r.name, s.seconds, s.probes, s.downloaded, script.seconds/s.seconds)
		}
	}
	fmt.Printf("| Geometric mean | tfbisect, cold | | | | %.2fx |\n\n", math.Pow(product, 1/float64(len(ages))))
	return nil
}

// heats measures each way to search for a bug of one age. All begin in a directory where `init` has been run.
func (b bench) heats(server *releasetest.Server, age int, alsoWithHistory bool) ([]row, error) {
	config, err := b.config(server, raceReleases, age, "")
	if err != nil {
		return nil, err
	}
	if _, _, err := b.measure(server, b.dir, b.terraform, "-chdir="+config, "init", "-input=false"); err != nil {
		return nil, err
	}
	want := release(raceReleases - age)
	script := row{name: "script"}
	cold := row{name: "tfbisect, cold"}
	warm := row{name: "tfbisect, warm"}
	search := func(home string) (sample, error) { return b.search(server, home, config, want) }
	for range *repeats {
		err := b.inNewHome(func(home string) (sample, error) {
			return b.script(server, home, want, append([]string{config, planted}, firstReleases(raceReleases)...))
		}, &script)
		if err == nil {
			err = b.inNewHome(search, &cold, &warm)
		}
		if err != nil {
			return nil, err
		}
	}
	if !alsoWithHistory {
		return []row{script, cold, warm}, nil
	}

	hinted := row{name: "tfbisect, cold, with git history"}
	_, _, err = b.measure(server, b.dir, "/bin/sh", "-c", commitOlderLock, "history",
		config, release(raceReleases-1), release(raceReleases-1-lockedBefore))
	for i := 0; i < *repeats && err == nil; i++ {
		err = b.inNewHome(search, &hinted)
	}
	return []row{script, cold, warm, hinted}, err
}

// inNewHome adds a sample to each row in turn. They share a home directory, which is empty for the first.
func (b bench) inNewHome(measure func(home string) (sample, error), rows ...*row) error {
	home, err := os.MkdirTemp(b.dir, "home")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	for _, r := range rows {
		s, err := measure(home)
		if err != nil {
			return err
		}
		r.samples = append(r.samples, s)
	}
	return nil
}

// script measures the scripted search, and checks its answer.
func (b bench) script(server *releasetest.Server, home, want string, args []string) (sample, error) {
	s, out, err := b.measure(server, home, append([]string{"/bin/sh", "-c", baseline, "baseline"}, args...)...)
	if err != nil {
		return s, err
	}
	if _, err := fmt.Sscanf(string(out), want+" %d", &s.probes); err != nil {
		return s, fmt.Errorf("the script printed %q, not %s", out, want)
	}
	return s, nil
}
