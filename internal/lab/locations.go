package lab

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// usersLocation turns a location in a sandbox into one in the user's files.
// It returns the zero Location for a file that only the sandbox has.
func (p Project) usersLocation(at failure.Location, sandbox *workspace.Sandbox) failure.Location {
	if at.File == "" {
		return at
	}
	path := filepath.FromSlash(at.File)
	if !filepath.IsAbs(path) {
		path = filepath.Join(sandbox.Dir, path)
	}
	if i := slices.Index(sandbox.VarFiles, path); i >= 0 {
		return p.inVariableFile(at, i)
	}
	if rel, err := filepath.Rel(sandbox.Dir, path); err == nil {
		at.File = filepath.ToSlash(rel)
	}
	if p.Input.Editable == nil || strings.HasPrefix(at.File, ".terraform/") {
		return at
	}
	place := p.Input.Editable([]workspace.Requirement{{File: at.File, Line: at.Line}})[0]
	return failure.Location{File: place.File, Line: place.Line, Code: at.Code}
}

// inVariableFile names the file behind a sandbox's i-th -var-file. A --var and a stored value have none.
func (p Project) inVariableFile(at failure.Location, i int) failure.Location {
	if i >= len(p.loaded.Vars) || p.loaded.Vars[i].File == "" {
		return failure.Location{}
	}
	given := p.loaded.Vars[i].File
	root := p.Config.Dir
	if p.Input.Editable != nil {
		root = p.Input.Home
	}
	path, err := filepath.Abs(given)
	if err != nil || !disk.Exists(path) {
		path = disk.Resolve(root, given)
	}
	if rel, err := filepath.Rel(root, path); err == nil {
		path = rel
	}
	at.File = filepath.ToSlash(path)
	return at
}

// blockHeader is where Terraform places most of a provider's errors. It holds no value.
var blockHeader = lazyregexp.New(`^[\w-]+(\s+"[\w-]+")*\s*\{$`)

var (
	// unknownToSchema heads an error about a name that the provider does not have, or has no longer.
	unknownToSchema = lazyregexp.New(`^(Unsupported (argument|block type)|Extraneous JSON object property|` +
		`Invalid (resource type|data source|ephemeral resource))$`)
	// quotedString includes the colon after a key in JSON.
	quotedString = lazyregexp.New(`"(?:[^"\\]|\\.)*"(\s*:)?`)
)

// showableCode returns an error's code, without the longer strings if no schema can say whether they are secret.
func showableCode(d failure.Diagnostic) string {
	const shortest = len(`"12345678"`)
	at := d.Location
	if !unknownToSchema.MatchString(d.Summary) || blockHeader.MatchString(at.Code) {
		return at.Code
	}
	return quotedString.ReplaceAllStringFunc(at.Code, func(quoted string) string {
		isKey := strings.HasSuffix(at.File, ".json") && strings.HasSuffix(quoted, ":")
		if isKey || len(quoted) < shortest {
			return quoted
		}
		return `"[redacted]"` + quoted[strings.LastIndex(quoted, `"`)+1:]
	})
}

// quotedCode returns the lines of a result's locations that may hold a value.
func quotedCode(res trial.Result) string {
	var code strings.Builder
	for _, at := range failure.LocationsOf(errorsOf(res)) {
		if at.Code != "" && !blockHeader.MatchString(at.Code) {
			code.WriteString(at.Code + "\n")
		}
	}
	return code.String()
}

// shows reports whether code may spell a value or one of its lines. A string in code has escapes, and one line of
// a heredoc is no whole value, so this goes by each run of characters that is written as it is.
func shows(code, value string) bool {
	if code == "" || !longEnough(value) {
		return false
	}
	isEscaped := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(`"\{`, r) }
	return slices.ContainsFunc(strings.FieldsFunc(value, isEscaped), func(run string) bool {
		run = strings.TrimSpace(run)
		return longEnough(run) && strings.Contains(code, run)
	})
}
