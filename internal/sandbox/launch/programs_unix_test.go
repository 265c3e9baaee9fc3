//go:build unix

package launch

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

func TestSortProcesses(t *testing.T) {
	names := []string{"launcher", "tenv", "terraform", "terraform-provi", "sh", "sleep", "terraform-provi", "terraform-provi"}
	children := map[int][]int{0: {1, 6}, 1: {2}, 2: {3}, 3: {4}, 4: {5}, 6: {7}}
	got := sortProcesses(0, children, func(pid int) string { return names[pid] })
	want := processTree{providers: []int{3, 6, 7}, programs: []int{4, 5}, others: []int{1, 2}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestProvidersProgramFinishesBeforeTheKill(t *testing.T) {
	if runtime.GOOS != "linux" {
		testbed.Skip(t, "only Linux names a process after its script")
	}
	for _, stop := range []StopMode{Kill, Drain} {
		dir := t.TempDir()
		const provider = "#!/bin/sh\nsh -c 'mkdir lock; echo ready; sleep 0.5; rmdir lock'\nexit 0\n"
		must(t, os.WriteFile(filepath.Join(dir, "provider"), []byte(provider), 0o600))
		ctx, cancel := context.WithCancel(t.Context())
		spec := Spec{Path: "/bin/sh", Env: map[string]string{"PATH": "/usr/bin:/bin"}, Stop: stop}
		cmd := Command(ctx, dir, spec, "-c", "install provider terraform-provider-a; ./terraform-provider-a; exit 0")
		rest := started(t, cmd)
		cancel()
		rest()
		if _, err := os.Stat(filepath.Join(dir, "lock")); err == nil {
			t.Errorf("mode %d left the lock behind", stop)
		}
	}
}
