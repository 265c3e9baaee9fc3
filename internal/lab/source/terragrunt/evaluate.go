package terragrunt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// A question says what to evaluate.
type question struct {
	file string
	// command chooses among the extra_arguments.
	command     string
	backendOnly bool
	// dependents are the files of the units that wait for this one.
	dependents []string
}

// An evaluation is what `terragrunt render` makes of a file.
type evaluation struct {
	question
	rendered
	hooks      []string
	generators []generator // the unit's own first
	// extraOrder has the names of the extra_arguments blocks as Terragrunt applies them.
	extraOrder []string

	dir      string
	mirror   *mirror
	rewriter rewriter
	replaced map[string]bool
	// originals holds the changedLines of the replaced files.
	originals []string
	// empty holds the stand-ins of the dependencies that have no outputs.
	empty map[string]bool
}

func (e *evaluation) home() string { return filepath.Dir(e.file) }

func (s *session) evaluate(ctx context.Context, q question) (*evaluation, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.Scratch, "render")
	if err != nil {
		return nil, err
	}
	server, err := listen(s.Sockets)
	if err != nil {
		return nil, err
	}
	m := newMirror(filepath.Join(dir, "mirror"), q.file)
	e := &evaluation{
		question: q, dir: dir, mirror: m,
		rewriter: rewriter{self: self, socket: server.socket(), command: s.Command, mirror: m},
		replaced: map[string]bool{}, empty: map[string]bool{},
	}
	defer func() { _ = os.RemoveAll(e.mirror.top) }() // else it goes with the scratch directory
	if err := e.admit(q.file, q.backendOnly); err != nil {
		return nil, errors.Join(err, server.stop())
	}
	server.serve(func(r request) (string, error) { return s.answer(ctx, e, r) })
	err = s.render(ctx, e)
	if cause := server.stop(); cause != nil {
		return nil, cause
	}
	if err != nil {
		return nil, fmt.Errorf("cannot evaluate %s: %s", q.file, e.asWritten(err.Error()))
	}
	return e, s.checkMocks(e)
}

// render has Terragrunt evaluate the file in the mirror, and reads its answer into e.
func (s *session) render(ctx context.Context, e *evaluation) error {
	env := s.program.env()
	env["TG_DOWNLOAD_DIR"] = filepath.Join(e.dir, "download")
	renderAs := func(format string) ([]byte, error) {
		out := filepath.Join(e.dir, "rendered."+format)
		_, err := s.program.run(ctx, e.mirror.place(e.home()), env,
			renderCommand, "--format", format, "--write", "--out", out)
		if err != nil {
			return nil, err
		}
		return os.ReadFile(out)
	}
	text, err := renderAs("json")
	if err != nil {
		return err
	}
	if err := e.readRendered(text); err != nil {
		return fmt.Errorf("cannot read Terragrunt's answer: %w", err)
	}
	if len(e.dependents) > 0 || !hasNumbers(e.Inputs) { // a dependency is never planned
		return nil
	}
	text, err = renderAs("hcl")
	if err != nil {
		return err
	}
	if err := restoreNumbers(e.Inputs, text); err != nil {
		return fmt.Errorf("cannot read the numbers in Terragrunt's answer: %w", err)
	}
	return nil
}

// asWritten gives a message of Terragrunt's the user's own lines, commands and paths.
func (e *evaluation) asWritten(message string) string {
	detour := strings.Join([]string{e.rewriter.self, runArg, e.mirror.top, e.mirror.volume, ""}, " ")
	pairs := append([]string{detour, ""}, e.originals...)
	return e.mirror.unplace(strings.NewReplacer(pairs...).Replace(message))
}

// changedLines returns each line of a rewritten file that has an addition, followed by the line as it was.
func changedLines(before, after []byte) (pairs []string) {
	old := strings.Split(string(before), "\n")
	for i, line := range strings.Split(string(after), "\n") {
		if i < len(old) && len(line) > len(old[i]) {
			pairs = append(pairs, strings.TrimSpace(line), strings.TrimSpace(old[i]))
		}
	}
	return pairs
}

// readRendered reads Terragrunt's answer, with the user's paths in place of the mirror's.
func (e *evaluation) readRendered(data []byte) error {
	text := string(data)
	for _, top := range []string{e.mirror.top, filepath.ToSlash(e.mirror.top)} {
		quoted, _ := json.Marshal(top) // cannot fail on a string
		text = strings.ReplaceAll(text, strings.Trim(string(quoted), `"`), e.mirror.volume)
	}
	return json.Unmarshal([]byte(text), &e.rendered)
}

func (s *session) answer(ctx context.Context, e *evaluation, r request) (string, error) {
	path := disk.Resolve(e.mirror.unplace(r.Dir), e.mirror.unplace(r.Path))
	if disk.IsDir(path) && configFile(path) != "" {
		path = configFile(path)
	}
	switch r.Kind {
	case unusedDependency:
		return e.standIn(nil)
	case dependencyOutputs:
		found, err := s.outputsOf(ctx, path, e.question)
		if err != nil {
			return "", err
		}
		return e.standIn(found)
	}
	if disk.IsDir(path) {
		path = filepath.Join(path, unitFile)
	}
	if !disk.Exists(path) {
		return path, nil // for Terragrunt to report, or to take the default
	}
	return e.mirror.place(path), e.admit(path, e.backendOnly && r.Kind == includedFile)
}

// admit puts the rewritten form of a file into the mirror, with the files that Terragrunt reads unasked beside it.
func (e *evaluation) admit(file string, backendOnly bool) error {
	dir := filepath.Dir(file)
	r := e.rewriter
	r.backendOnly = backendOnly
	for _, path := range []string{
		file, filepath.Join(dir, "terragrunt.values.hcl"), filepath.Join(dir, "terragrunt.autoinclude.hcl"),
	} {
		if e.replaced[path] || !disk.Exists(path) {
			continue
		}
		text, err := tflang.ReadText(path)
		if err != nil {
			return err
		}
		result, err := r.rewrite(path, text)
		if err != nil {
			return err
		}
		if err := e.mirror.replace(path, result.text); err != nil {
			return err
		}
		e.replaced[path] = true
		e.originals = append(e.originals, changedLines(text, result.text)...)
		e.hooks = append(e.hooks, result.hooks...)
		e.generators = append(e.generators, result.generators...)
		e.extraOrder = addExtraNames(e.extraOrder, result.extraNames, path == e.file)
	}
	return nil
}

// checkMocks fails as Terragrunt would for the real command. `render` takes mock outputs whatever the block allows.
func (s *session) checkMocks(e *evaluation) error {
	for _, name := range slices.Sorted(maps.Keys(e.Dependency)) {
		d := e.Dependency[name]
		switch {
		case !d.needsOutputs() || !e.empty[d.ConfigPath]:
		case !d.mayMock():
			return fmt.Errorf("dependency %q of %s has no outputs, and no mock_outputs that %s may use: apply it first",
				name, e.file, s.Command)
		case len(e.dependents) == 0:
			s.Note("Dependency %s has no outputs, so its mock_outputs were used.", name)
		}
	}
	return nil
}
