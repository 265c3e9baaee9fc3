package investigate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/runner"
)

func (s *session) runScript(ctx context.Context, run *runner.Run, res *result) (err error) {
	pinned := map[tfaddr.Provider]*version.Version{}
	for _, p := range s.pins {
		if p.version != nil {
			pinned[p.Addr] = p.version
		}
	}
	env := map[string]string{"TFBISECT_VERSION": res.target.String()}
	if res.Outcome, err = run.Script(ctx, s.locateScript(), pinned, env); err != nil {
		return err
	}
	if res.ExitCode >= 128 && res.Cut == "" {
		return fmt.Errorf("the script exited with %d on %s, which ends the search", res.ExitCode, res.target)
	}
	return nil
}

// locateScript makes a command like ./check.sh work in the sandbox, even if the
// file is in the current folder and not in the configuration's.
func (s *session) locateScript() string {
	word, rest, _ := strings.Cut(s.Script, " ")
	if _, err := os.Stat(filepath.Join(s.config.Dir, word)); err == nil && filepath.IsLocal(word) || !strings.Contains(word, "/") {
		return s.Script
	}
	if path, err := filepath.Abs(word); err == nil {
		if _, err := os.Stat(path); err == nil {
			return strings.TrimSpace(shellquote.Join(path) + " " + rest)
		}
	}
	return s.Script
}
