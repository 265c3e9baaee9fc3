package runner

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

func TestOneCommandReadsInItsPlanAndWritesNothing(t *testing.T) {
	testbed.NeedFence(t)
	var mu sync.Mutex
	var arrived []string
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		arrived = append(arrived, r.Method+" "+r.URL.Path)
	}))
	defer api.Close()
	provider := fmt.Sprintf("provider \"sample\" {\nendpoint = %q\nauth_url = \"%[1]s/auth\"\n}\n", api.URL)
	const old, added = "resource \"sample_queue\" \"old\" { name = \"old\" }\n", `resource "sample_queue" "new" { name = "new" }`
	b := newBed(t)
	state := b.stateAfter("1.3.0", old)
	b.job.Tuned, b.job.Share, b.job.Types = true, b.sample, []string{"sample_queue", "sample_fault"}
	run := func(config string) (*Outcome, bool, error) {
		b.configure(files{"main.tf": provider + config, "terraform.tfstate": state})
		return b.prepare("1.3.0").PlanAndApplyFenced(t.Context(), FenceLimits{Patience: time.Minute, Idle: time.Minute})
	}

	o, applied, err := run(old + added)
	must(t, err)
	if !applied || o.Complete || o.Destroys || !o.Started["sample_queue.new"] || len(o.Fence.Errors) != 1 {
		t.Errorf("applied is %t for %+v", applied, o)
	}
	if want := []string{"GET /auth", "GET /queues/old"}; !slices.Equal(arrived, want) {
		t.Errorf("the API got %q, want %q", arrived, want)
	}

	// Terraform shows a plan's summary even if the plan failed.
	o, applied, err = run(added + "\ndata \"sample_fault\" \"f\" { mode = \"error\" }")
	must(t, err)
	if applied || o.Failure == nil || o.Fence != nil {
		t.Errorf("a failed plan: applied is %t for %+v", applied, o)
	}

	// Terraform's own reads have no tunnel, and even one whose failure is hidden rules the plan out.
	remote := fmt.Sprintf("\ndata \"terraform_remote_state\" \"s\" {\nbackend = \"http\"\n"+
		"config = { address = %q, retry_max = 0 }\ndepends_on = [sample_queue.old]\n}\n", api.URL)
	if _, _, err = run(old + added + "\ncheck \"c\" {" + remote + "assert {\ncondition = path.root != \"\"\nerror_message = \"m\"\n}\n}"); !errors.Is(err, ErrNeedsOwnPlan) {
		t.Errorf("a refused read gave %v", err)
	}
}
