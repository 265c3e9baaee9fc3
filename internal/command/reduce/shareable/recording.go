// Package shareable makes a reduced recording fit to post. Looking for secrets cannot find those that nobody knows
// of, so it goes the other way: every value is replaced by a made-up one, unless a replay shows that it is needed.
//
// Survey cuts a recording into pieces, Search finds those that have to stay, and the Version that it returns
// holds the result and says what stayed.
package shareable

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Recording is all that one holds, in memory.
type Recording struct {
	Manifest recording.Manifest
	Files    []File
	State    []byte
	Calls    []har.Call
}

// A File is one of the configuration's.
type File struct {
	Path    string // with slashes
	Mode    fs.FileMode
	Content []byte
}

// ReadTree fills in the files and the state.
func (rec *Recording) ReadTree(tree recording.Tree) error {
	return filepath.Walk(tree.Top, func(file string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		content, err := os.ReadFile(file)
		if file == tree.State {
			rec.State = content
			return err
		}
		relative, relErr := filepath.Rel(tree.Top, file)
		rec.Files = append(rec.Files, File{filepath.ToSlash(relative), info.Mode().Perm(), content})
		return errors.Join(err, relErr)
	})
}

// Write makes the recording's file, by way of the empty directory scratch.
func (rec Recording) Write(out, scratch string) error {
	tree := recording.Tree{Top: filepath.Join(scratch, "files"), State: filepath.Join(scratch, "state")}
	if err := os.WriteFile(tree.State, rec.State, 0o600); err != nil {
		return err
	}
	for _, file := range rec.Files {
		name := filepath.Join(tree.Top, filepath.FromSlash(file.Path))
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		if err := errors.Join(os.WriteFile(name, file.Content, 0o600), os.Chmod(name, file.Mode)); err != nil {
			return err
		}
	}
	return recording.Write(out, recording.Contents{Manifest: rec.Manifest, Tree: tree, Calls: func(w *har.Writer) error {
		for _, c := range rec.Calls {
			if err := w.Add(c); err != nil {
				return err
			}
		}
		return nil
	}})
}

// recording rewrites everything.
func (r *rewriter) recording(old Recording) (rec Recording, err error) {
	for _, file := range old.Files {
		rec.Files = append(rec.Files, r.file(file))
	}
	state := string(old.State)
	at := place{where: "terraform.tfstate"}
	if isJSON(state) {
		rec.State = []byte(apply(state, r.json(state, at, r.stateRule)))
	} else {
		rec.State = []byte(r.rewrite(state, at))
	}
	if rec.Manifest, err = r.manifest(old.Manifest); err != nil {
		return rec, err
	}
	for i, c := range old.Calls {
		if c, err = r.call(i+1, c); err != nil {
			return rec, err
		}
		rec.Calls = append(rec.Calls, c)
	}
	return rec, nil
}

// terraformEnding matches the part of a file's name that means something to Terraform.
var terraformEnding = lazyregexp.New(`(?:_override|\.auto)?\.(?:tf|tofu|tfvars)(?:\.json)?$`)

func (r *rewriter) file(file File) File {
	text := string(file.Content)
	isTerraforms := terraformEnding.MatchString(file.Path)
	isConfig := tflang.IsConfigFile(path.Base(file.Path))
	file.Path = r.path(file.Path)
	at := place{where: "files/" + file.Path}
	switch {
	case isConfig && isJSON(text):
		text = apply(text, r.json(text, at, configRule))
	case isTerraforms && !isJSON(text):
		text = apply(text, r.hcl(text, at))
	default:
		text = r.rewrite(text, at)
	}
	file.Content = []byte(text)
	return file
}

// SecretVariables is the file that holds the values which a reduced configuration leaves out.
const SecretVariables = ".variables/withheld.tfvars"

// path rewrites each name in a path, as it is rewritten in the strings that refer to it.
func (r *rewriter) path(old string) string {
	if old == SecretVariables {
		return old
	}
	at := place{where: "the names of the files"}
	names := strings.Split(old, "/")
	for i, name := range names {
		if ending := terraformEnding.FindString(name); ending != "" {
			base := strings.TrimSuffix(name, ending)
			names[i] = apply(base, r.name(base, at)) + ending
		} else {
			names[i] = r.rewrite(name, at)
		}
	}
	return strings.Join(names, "/")
}

// manifest names each field that it passes on, so that a new one is left out until it is dealt with here.
func (r *rewriter) manifest(old recording.Manifest) (recording.Manifest, error) {
	at := place{where: "manifest.json"}
	m := recording.Manifest{
		Tool: old.Tool, Command: old.Command, Failed: old.Failed, CLI: old.CLI, Providers: old.Providers, Reduced: true,
		Dir: r.path(old.Dir), Workspace: r.rewrite(old.Workspace, at.in("workspace")),
		Settings: map[string]string{}, AWSProfiles: map[string]string{},
	}
	for _, file := range old.VarFiles {
		m.VarFiles = append(m.VarFiles, r.path(file))
	}
	for _, name := range slices.Sorted(maps.Keys(old.Settings)) {
		m.Settings[apply(name, r.name(name, at))] = r.rewrite(old.Settings[name], at.in(name))
	}
	for _, name := range old.Credentials {
		m.Credentials = append(m.Credentials, apply(name, r.name(name, at)))
	}
	for _, name := range slices.Sorted(maps.Keys(old.AWSProfiles)) {
		m.AWSProfiles[r.rewrite(name, at.in("aws_profiles"))] = r.rewrite(old.AWSProfiles[name], at.in("region"))
	}
	if login := old.AzureLogin; login != nil {
		at := at.in("azure_login")
		m.AzureLogin = &har.AzureLogin{
			Tenant: r.rewrite(login.Tenant, at), Subscription: r.rewrite(login.Subscription, at),
			Token: r.rewrite(login.Token, at),
		}
	}

	command, err := old.Terraform()
	at = at.in("options")
	for _, addresses := range [][]string{command.Targets, command.Replace} {
		for i, target := range addresses {
			addresses[i] = apply(target, r.reference(target, at))
		}
	}
	command.Address = apply(command.Address, r.reference(command.Address, at))
	command.ID = r.rewrite(command.ID, at)
	command.TestDirectory = r.path(command.TestDirectory)
	command.Filters = nil
	m.Options = command.Args()
	return m, err
}
