//go:build linux

package main

import (
	"fmt"
	"math"
	"os"
)

// api races tfbisect against the script where a plan waits on its API.
func (b bench) api() error {
	fmt.Printf("%d resources, %s for each reply, %d releases of %d MB on one link of %d MB/s; tfbisect's median of %d\n\n",
		*resources, *latency, raceReleases, *size, *rate, *repeats)
	fmt.Println("| Regression | Age | Script: seconds | Requests | tfbisect: seconds | Requests | Against the script |")
	fmt.Println("|---|---|---|---|---|---|---|")
	var all []float64
	for _, age := range ages {
		ratios, err := b.apiHeats(age)
		if err != nil {
			return err
		}
		all = append(all, ratios...)
	}
	product := 1.0
	for _, ratio := range all {
		product *= ratio
	}
	fmt.Printf("| Geometric mean | | | | | | %.2fx |\n\n", math.Pow(product, 1/float64(len(all))))
	return nil
}

// apiHeats prints a row for each regression at one age, and returns how much faster tfbisect was. Its cache is empty.
func (b bench) apiHeats(age int) (ratios []float64, err error) {
	c, err := b.cloud(age, *size, *rate*megabyte, *latency)
	if err != nil {
		return nil, err
	}
	defer c.close()
	c.Warm()
	for _, r := range []regression{crash, replacement} {
		config, err := b.deployed(c, r, *resources)
		if err != nil {
			return nil, err
		}
		scripted := c.counting(func(home string) (sample, error) {
			return b.script(c.Server, home, firstBad, append([]string{config, r.printed}, c.releases...))
		})
		searched := c.counting(func(home string) (sample, error) {
			return b.search(c.Server, home, config, firstBad, r.flags...)
		})
		var script, tool row
		// The script takes most of a minute, and nearly all of that is waiting, so it runs once.
		if err := b.inNewHome(scripted, &script); err != nil {
			return nil, err
		}
		for range *repeats {
			if err := b.inNewHome(searched, &tool); err != nil {
				return nil, err
			}
		}
		theirs := median(script.samples)
		ours := median(tool.samples)
		ratios = append(ratios, theirs.seconds/ours.seconds)
		fmt.Printf("| %s | %d | %.1f | %d | %.1f | %d | %.2fx |\n",
			r.name, age, theirs.seconds, theirs.requests, ours.seconds, ours.requests, theirs.seconds/ours.seconds)
	}
	return ratios, nil
}

// tenfold sets how the tfbisect process grows with the resources beside how Terraform does in one plan.
func (b bench) tenfold() error {
	const age = 8
	c, err := b.cloud(age, 0, 0, 0)
	if err != nil {
		return err
	}
	defer c.close()
	fmt.Println("| Regression | Queues | One plan: CPU seconds | Peak memory | " +
		"The tfbisect process: CPU seconds | Peak memory | Requests |")
	fmt.Println("|---|---|---|---|---|---|---|")
	for _, r := range []regression{replacement, allReplacement} {
		var plans, searches []sample
		for _, queues := range []int{*resources, 10 * *resources} {
			plan, search, err := b.planAndSearch(c, r, queues)
			if err != nil {
				return err
			}
			plans = append(plans, plan)
			searches = append(searches, search)
			fmt.Printf("| %s | %d | %.1f | %.0f MB | %.2f | %.0f MB | %d |\n",
				r.name, queues, plan.ownCPU, plan.peak, search.ownCPU, search.peak, search.requests)
		}
		fmt.Printf("| | Growth | %.1fx | %.1fx | %.1fx | %.1fx | |\n",
			plans[1].ownCPU/plans[0].ownCPU, plans[1].peak/plans[0].peak,
			searches[1].ownCPU/searches[0].ownCPU, searches[1].peak/searches[0].peak)
	}
	fmt.Println()
	return nil
}

// planAndSearch has the builds at hand for the search, so that installing them does not hide its growth.
func (b bench) planAndSearch(c *cloud, r regression, queues int) (plan, search sample, err error) {
	home, err := os.MkdirTemp(b.dir, "home")
	if err != nil {
		return plan, search, err
	}
	defer func() { _ = os.RemoveAll(home) }()
	var config string
	for _, n := range []int{2, queues} {
		if config, err = b.deployed(c, r, n); err != nil {
			return plan, search, err
		}
		c.requests.Store(0)
		if search, err = b.search(c.Server, home, config, firstBad, r.flags...); err != nil {
			return plan, search, err
		}
	}
	search.requests = c.requests.Load()
	plan, _, err = b.measure(c.Server, home, b.terraform, "-chdir="+config, "plan", "-input=false")
	return plan, search, err
}
