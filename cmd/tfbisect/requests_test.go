package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// queues is how many requests one whole plan makes in these tests.
const queues = 100

// countedAPI starts an API, and returns the provider block for it and the number of its requests.
func countedAPI(t *testing.T) (block string, requests *atomic.Int64) {
	requests = &atomic.Int64{}
	api := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(api.Close)
	return fmt.Sprintf("provider \"sample\" { endpoint = %q }\n", api.URL), requests
}

// queueState has a queue in each instance of module.m, and a token.
func queueState() string {
	var entries []string
	for i := range queues {
		entries = append(entries, fmt.Sprintf(`{"module":"module.m[%d]","mode":"managed","type":"sample_queue","name":"q",`+
			`"provider":"provider[\"registry.terraform.io/hashicorp/sample\"]",`+
			`"instances":[{"schema_version":0,"attributes":{"id":"q","name":"q"}}]},`, i))
	}
	state := stateOf("sample_token.t", `{"id":"t","name":"a"}`)
	return strings.Replace(state, `"resources":[`, `"resources":[`+strings.Join(entries, ""), 1)
}

func manyQueues(version, providerBlock, inModule string) files {
	return files{
		"main.tf": pinned(version) + providerBlock + "resource \"sample_token\" \"t\" { name = \"a\" }\n" +
			fmt.Sprintf("module \"m\" {\nsource = \"./m\"\ncount = %d\nn = count.index\n}\n", queues),
		"m/main.tf":         "variable \"n\" {}\nresource \"sample_queue\" \"q\" { name = \"q\" }\n" + inModule,
		"terraform.tfstate": queueState(),
	}
}

// costs demands that the requests since the last call are so many whole plans, and no more than a few besides.
func (l *lab) costs(requests *atomic.Int64, plans, besides int64) {
	l.Helper()
	if got := requests.Swap(0); got < (plans-1)*queues || got > plans*queues+besides {
		l.Errorf("%d requests, want %d plans of %d and at most %d more", got, plans, queues, besides)
	}
}

func TestRequestsOfAReplacement(t *testing.T) {
	block, requests := countedAPI(t)
	l := newLab(t, nil)
	l.commit(manyQueues("1.9.0", block, ""))
	l.write(manyQueues("2.2.0", block, ""))
	l.finds("2.0.0 good [2.1.0 2.2.0] good 2.3.0", "--fail-on", "replace")
	l.costs(requests, 4, 0)
	l.finds("2.0.0 good [2.1.0 2.2.0] good 2.3.0", "--fail-on", "replace", "--resume")
	l.costs(requests, 0, 0)
	l.finds("2.0.0 good [2.1.0 2.2.0] bounded -", "--fail-on", "replace", "--versions", "< 2.3.0")
	l.costs(requests, 2, 0)
	l.upgrades(2, "hashicorp/sample 1.9.0-2.2.0 regressed use 2.0.0 [2.1.0 2.2.0]")
	l.costs(requests, 4, 0)
}

func TestRequestsOfACrashAmongModuleInstances(t *testing.T) {
	block, requests := countedAPI(t)
	l := newLab(t, manyQueues("1.9.0", block, `data "sample_fault" "it" {
  mode    = var.n == 77 ? "panic" : "none"
  message = sample_queue.q.name
  from    = "1.6.0"
}`))
	l.finds("1.5.1 good [1.6.0 3.0.0] none -")
	// Up to ten instances die with the one that crashes. Telling it from those, and each probe of it, read a little.
	l.costs(requests, 2, 30)
}

// Only the resource outside the targets shows that the newest release is no way forward.
func TestUpgradeNeverTakesANarrowRunForAWholePlan(t *testing.T) {
	block, _ := countedAPI(t)
	block += faulty("first", "error", "first", "1.6.0", "1.8.0") + faulty("second", "error", "second", "1.9.0", "")
	l := newLab(t, nil)
	l.commit(manyQueues("1.2.0", block, ""))
	l.write(manyQueues("1.7.0", block, ""))
	l.upgrades(2, "hashicorp/sample 1.2.0-1.7.0 regressed use 1.8.0 [1.6.0 1.7.0]")
}

func TestRequestsWithAMovePending(t *testing.T) {
	block, requests := countedAPI(t)
	config := manyQueues("2.2.0", block+"moved {\nfrom = sample_token.t\nto = sample_token.u\n}\n"+
		"moved {\nfrom = module.m[100]\nto = module.m[99]\n}\n", "")
	config["main.tf"] = strings.Replace(config["main.tf"], `"sample_token" "t"`, `"sample_token" "u"`, 1)
	config["terraform.tfstate"] = strings.Replace(queueState(), "module.m[99]", "module.m[100]", 1)
	l := newLab(t, config)
	l.finds("2.0.0 good [2.1.0 2.2.0] good 2.3.0", "--fail-on", "replace")
	// Each narrow run reads the queue that has moved.
	l.costs(requests, 4, 15)
}

// Terraform reads every instance of what a target depends on, so here a narrow run is no cheaper than the whole.
func TestRequestsOfAChangeThatDependsOnEverything(t *testing.T) {
	block, requests := countedAPI(t)
	config := manyQueues("2.2.0", block, "")
	config["main.tf"] = strings.Replace(config["main.tf"], `{ name = "a" }`, "{\nname = \"a\"\ndepends_on = [module.m]\n}", 1)
	l := newLab(t, config)
	l.finds("2.0.0 good [2.1.0 2.2.0] bounded -", "--fail-on", "replace", "--versions", ">= 2.0.0, < 2.3.0")
	// The start, one narrow run, the start again, 2.1.0, 2.0.0, and the two controls.
	l.costs(requests, 7, 0)
}

// Terraform's error for a resource that is only in the state has no address.
func TestRequestsOfACrashInARemovedResource(t *testing.T) {
	block, requests := countedAPI(t)
	config := manyQueues("1.6.0", block, "")
	config["terraform.tfstate"] = strings.Replace(queueState(), `"resources":[`,
		`"resources":[{"module":"module.gone[\"a b\"]","mode":"managed","type":"sample_cluster","name":"c",`+
			`"provider":"provider[\"registry.terraform.io/hashicorp/sample\"]",`+
			`"instances":[{"schema_version":0,"attributes":{"id":"c","name":"c"}}]},`, 1)
	l := newLab(t, config)
	r := l.finds("1.2.0 good [1.3.0 1.7.0] bounded -", "--versions", "< 1.8.0")
	if !slices.Contains(r.Failure.Addresses, `module.gone["a b"].sample_cluster.c`) {
		t.Errorf("the crash is put down to %v", r.Failure.Addresses)
	}
	l.costs(requests, 2, 30)
}
