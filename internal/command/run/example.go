package run

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// addRecordedExample gives the report of a reduced recording its configuration, which was made to be posted.
func addRecordedExample(s session.Session, r *report.Report) {
	if r.Recording == nil || !r.Recording.Reduced || r.Failure == nil {
		return
	}
	top := strings.TrimSuffix(s.Lab.Config.Dir, filepath.FromSlash(path.Join("/", s.Lab.Input.Seal.Manifest.Dir)))
	isCode := func(name string) bool {
		return tflang.IsConfigFile(path.Base(name)) || tflang.IsAutoVarFile(path.Base(name))
	}
	if example, err := publish.Example(s.Journal, os.DirFS(top), isCode); err == nil && len(example.Files) > 0 {
		r.Example = &report.Example{Files: example.Files} // the recording has the rest, and its own command
	}
}
