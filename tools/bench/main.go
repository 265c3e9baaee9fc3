//go:build linux

// Command bench measures tfbisect against a scripted bisect of the sample
// provider, and its own cost as the input grows. docs/performance.md has the method.
package main

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

const megabyte = 1e6

var (
	tool    = flag.String("tfbisect", "./tfbisect", "the binary to measure")
	repeats = flag.Int("repeats", 3, "runs of which the median is shown")
	size    = flag.Int64("size", 60, "megabytes in a release")
	rate    = flag.Int64("rate", 50, "megabytes a second on the link that all downloads share")
	only    = flag.String("only", "", "run only the part named api, tenfold, race or scale")

	resources = flag.Int("resources", 500, "resources that read from the API")
	latency   = flag.Duration("latency", 100*time.Millisecond, "how long the API takes for each reply")
)

// A bench is the scratch directory and the programs that all measurements use.
type bench struct{ dir, tool, terraform, provider string }

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	parts := map[string]func(bench) error{
		"api": bench.api, "tenfold": bench.tenfold, "race": bench.race, "scale": bench.scale,
	}
	names := slices.Sorted(maps.Keys(parts))
	if *only != "" {
		if parts[*only] == nil {
			return fmt.Errorf("-only takes one of %s, not %q", names, *only)
		}
		names = []string{*only}
	}
	var b bench
	var errs [4]error
	b.tool, errs[0] = filepath.Abs(*tool)
	b.terraform, errs[1] = testbed.Terraform()
	b.provider, errs[2] = testbed.Provider()
	b.dir, errs[3] = os.MkdirTemp("", "bench")
	defer func() { _ = os.RemoveAll(b.dir) }()
	err := errors.Join(errs[:]...)
	for _, name := range names {
		if err == nil {
			err = parts[name](b)
		}
	}
	return err
}

// release names the ith release, counting from 0.
func release(i int) string { return fmt.Sprintf("1.%d.0", i) }

func firstReleases(n int) (releases []string) {
	for i := range n {
		releases = append(releases, release(i))
	}
	return releases
}

// registry serves releases of the sample provider, padded with bytes that do not compress.
func (b bench) registry(releases []string, megabytes, bytesPerSecond int64) (*releasetest.Server, error) {
	binary, err := os.ReadFile(b.provider)
	if err != nil {
		return nil, err
	}
	padded, err := os.CreateTemp(b.dir, "provider")
	if err != nil {
		return nil, err
	}
	_, writeErr := padded.Write(binary)
	_, padErr := io.CopyN(padded, rand.Reader, max(0, megabytes*megabyte-int64(len(binary))))
	if err := errors.Join(writeErr, padErr, padded.Close()); err != nil {
		return nil, err
	}
	product := releasetest.Product{Type: "sample", Executable: padded.Name(), Versions: releases}
	return releasetest.Registry(releasetest.Config{Products: []releasetest.Product{product}, Rate: bytesPerSecond, Compress: true})
}

// config writes a configuration that is pinned to the last release, and has crashed for the last few.
func (b bench) config(server *releasetest.Server, releases, age int, more string) (string, error) {
	dir, err := os.MkdirTemp(b.dir, "config")
	if err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, "main.tf"), fmt.Appendf(nil, `terraform {
  required_providers {
    sample = { source = "%s/acme/sample", version = %q }
  }
}
data "sample_fault" "it" {
  mode    = "panic"
  message = "planted"
  from    = %q
}
%s`, server.Host, release(releases-1), release(releases-age), more), 0o644)
}
