//go:build linux

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

// firstBad is the release from which the sample provider replaces a token.
const firstBad = "2.1.0"

// A regression is what the newest releases do to a configuration of many queues.
type regression struct {
	name string
	// code has the resource that shows it, and printed is what a plan then says.
	code, printed string
	flags         []string
	// tokens says how many the state holds, beside so many queues.
	tokens func(queues int) int
}

var (
	// The resource at fault refers to one queue, so it is not the first that a plan gets to.
	crash = regression{name: "crash", printed: planted, tokens: func(int) int { return 0 }, code: `
data "sample_fault" "it" {
  mode    = "panic"
  message = "planted in ${sample_queue.main[0].name}"
  from    = "` + firstBad + `"
}`}
	replacement    = replacing("replacement", func(int) int { return 1 })
	allReplacement = replacing("as many replacements", func(queues int) int { return queues })
)

func replacing(name string, tokens func(int) int) regression {
	return regression{
		name: name, printed: "must be replaced", flags: []string{"--fail-on", "replace"}, tokens: tokens,
		code: `
resource "sample_token" "it" {
  count = local.tokens
  name  = sample_queue.main[0].name
}`}
}

// A cloud is a registry whose newest releases have the regressions, and an API that counts its requests.
type cloud struct {
	*releasetest.Server
	releases []string
	api      *httptest.Server
	requests atomic.Int64
}

func (b bench) cloud(age int, megabytes, bytesPerSecond int64, latency time.Duration) (c *cloud, err error) {
	c = &cloud{}
	for i := range raceReleases - age {
		c.releases = append(c.releases, fmt.Sprintf("2.0.%d", i))
	}
	for i := range age {
		c.releases = append(c.releases, fmt.Sprintf("2.1.%d", i))
	}
	if c.Server, err = b.registry(c.releases, megabytes, bytesPerSecond); err != nil {
		return nil, err
	}
	c.api = httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		c.requests.Add(1)
		time.Sleep(latency)
	}))
	return c, nil
}

func (c *cloud) close() {
	c.api.Close()
	c.Close()
}

// counting adds the API's requests to a measurement.
func (c *cloud) counting(measure func(home string) (sample, error)) func(string) (sample, error) {
	return func(home string) (sample, error) {
		c.requests.Store(0)
		s, err := measure(home)
		s.requests = c.requests.Load()
		return s, err
	}
}

// deployed writes a configuration with its state, and installs the newest release in it.
func (b bench) deployed(c *cloud, r regression, queues int) (string, error) {
	dir, err := os.MkdirTemp(b.dir, "config")
	if err != nil {
		return "", err
	}
	code := fmt.Sprintf(`terraform {
  required_providers {
    sample = { source = "%s/acme/sample", version = %q }
  }
}
provider "sample" { endpoint = %q }
locals { tokens = %d }
resource "sample_queue" "main" {
  count = 1
  name  = "q"
}
resource "sample_queue" "other" {
  count = %d
  name  = "q"
}%s
`, c.Host, c.releases[len(c.releases)-1], c.api.URL, r.tokens(queues), queues-1, r.code)
	stored := []string{c.stored("sample_queue", "main", 1), c.stored("sample_queue", "other", queues-1)}
	if r.tokens(queues) > 0 {
		stored = append(stored, c.stored("sample_token", "it", r.tokens(queues)))
	}
	state := `{"version":4,"terraform_version":"1.0.0","serial":1,"lineage":"bench","resources":[` +
		strings.Join(stored, ",") + "]}"
	for name, text := range map[string]string{"main.tf": code, "terraform.tfstate": state} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	_, _, err = b.measure(c.Server, b.dir, b.terraform, "-chdir="+dir, "init", "-input=false")
	return dir, err
}

// stored is a state's entry for a resource with a count.
func (c *cloud) stored(resourceType, name string, count int) string {
	var instances []string
	for i := range count {
		instances = append(instances,
			fmt.Sprintf(`{"index_key":%d,"schema_version":0,"attributes":{"id":"q","name":"q"}}`, i))
	}
	return fmt.Sprintf(`{"mode":"managed","type":%q,"name":%q,"provider":"provider[\"%s/acme/sample\"]","instances":[%s]}`,
		resourceType, name, c.Host, strings.Join(instances, ","))
}
