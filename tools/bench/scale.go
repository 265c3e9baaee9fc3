//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// An input is one size of problem.
type input struct {
	name                     string
	releases, resources, age int
	stateMB, providerMB      int64
	cold                     bool
}

// scale measures what the tfbisect process itself uses.
func (b bench) scale() error {
	fmt.Println("| Input | Seconds | CPU seconds in all | Of those, the tfbisect process | Its peak memory |")
	fmt.Println("|---|---|---|---|---|")
	for _, in := range []input{
		{name: "250 releases, warm", releases: 250, age: 8},
		{name: "250 releases, 200 resources, 5 MB state, warm", releases: 250, resources: 200, stateMB: 5, age: 8},
		{name: "2,500 releases, 2,000 resources, 50 MB state, warm",
			releases: 2500, resources: 2000, stateMB: 50, age: 8},
		{name: "installing releases of 500 MB", releases: 2, age: 1, providerMB: 500, cold: true},
	} {
		s, err := b.cost(in)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.1f | %.1f | %.2f (%.1f%%) | %.0f MB |\n",
			in.name, s.seconds, s.cpu, s.ownCPU, 100*s.ownCPU/s.cpu, s.peak)
	}
	return nil
}

func (b bench) cost(in input) (sample, error) {
	server, err := b.registry(firstReleases(in.releases), in.providerMB, 0)
	if err != nil {
		return sample{}, err
	}
	defer server.Close()
	var blocks strings.Builder
	var entries []string
	for i := range in.resources {
		fmt.Fprintf(&blocks,
			"resource \"sample_token\" \"t%d\" {\n  name = \"t\"\n  lifecycle { ignore_changes = all }\n}\n", i)
		entries = append(entries, fmt.Sprintf(`{"mode":"managed","type":"sample_token","name":"t%d",`+
			`"provider":"provider[\"%s/acme/sample\"]",`+
			`"instances":[{"schema_version":0,"attributes":{"id":"t","name":"t","note":"%d%s"}}]}`,
			i, server.Host, i, strings.Repeat("x", int(in.stateMB*megabyte)/in.resources)))
	}
	config, err := b.config(server, in.releases, in.age, blocks.String())
	if err != nil {
		return sample{}, err
	}
	state := `{"version":4,"terraform_version":"1.0.0","serial":1,"lineage":"bench","resources":[` +
		strings.Join(entries, ",") + "]}"
	if err := os.WriteFile(filepath.Join(config, "terraform.tfstate"), []byte(state), 0o600); err != nil {
		return sample{}, err
	}
	home, err := os.MkdirTemp(b.dir, "home")
	if err != nil {
		return sample{}, err
	}
	defer func() { _ = os.RemoveAll(home) }()
	s, err := b.search(server, home, config, release(in.releases-in.age))
	if err != nil || in.cold {
		return s, err
	}
	return b.search(server, home, config, release(in.releases-in.age))
}
