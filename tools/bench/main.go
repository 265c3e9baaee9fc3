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
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

const megabyte = 1e6

var (
	tool    = flag.String("tfbisect", "./tfbisect", "the binary to measure")
	repeats = flag.Int("repeats", 3, "runs of which the median is shown")
	size    = flag.Int64("size", 60, "megabytes in a release")
	rate    = flag.Int64("rate", 50, "megabytes a second on the link that all downloads share")
	only    = flag.String("only", "", "run only the part named race or scale")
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
	if *only != "" && *only != "race" && *only != "scale" {
		return fmt.Errorf("-only takes race or scale, not %q", *only)
	}
	var b bench
	var errs [4]error
	b.tool, errs[0] = filepath.Abs(*tool)
	b.terraform, errs[1] = testbed.Terraform()
	b.provider, errs[2] = testbed.Provider()
	b.dir, errs[3] = os.MkdirTemp("", "bench")
	defer func() { _ = os.RemoveAll(b.dir) }()
	err := errors.Join(errs[:]...)
	if err == nil && *only != "scale" {
		err = b.race()
	}
	if err == nil && *only != "race" {
		err = b.scale()
	}
	return err
}

// release names the ith release, counting from 0.
func release(i int) string { return fmt.Sprintf("1.%d.0", i) }

// registry serves so many releases of the sample provider, padded with bytes that do not compress.
func (b bench) registry(releases int, megabytes, bytesPerSecond int64) (*releasetest.Server, error) {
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
	product := releasetest.Product{Type: "sample", Executable: padded.Name()}
	for i := range releases {
		product.Versions = append(product.Versions, release(i))
	}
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
