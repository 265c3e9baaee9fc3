package lab

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/util/shellfile"
	"github.com/tfbisect/tfbisect/workspace"
)

// learnScriptSecrets covers the credentials in a script, and the variables that it spells out. The script is shown, so
// those must be known before it runs.
func (l *Lab) learnScriptSecrets(ctx context.Context) {
	script := locateScript(l.options.Command.Shell, l.Origin())
	text := withEnvironment(script+"\n"+scriptFiles(script, l.Origin()), l.env())
	l.options.Journal.Add(credential.Within(text)...)
	for _, v := range append(variablesIn(text), exportedIn(text)...) {
		l.learnVariable(ctx, v)
	}
}

// scriptVars remembers the variables of a script whose secrets have been learnt.
type scriptVars struct {
	mu     sync.Mutex
	learnt map[[2]string]bool
}

// learnAssigned covers a variable, or a file of them, that a script has given to Terraform.
func (l *Lab) learnAssigned(file, text string) {
	l.scriptVars.mu.Lock()
	defer l.scriptVars.mu.Unlock()
	if l.scriptVars.learnt == nil {
		l.scriptVars.learnt = map[[2]string]bool{}
	}
	given := [2]string{file, text}
	name, value, _ := strings.Cut(text, "=")
	inherited, _ := l.env().Lookup("TF_VAR_" + name)
	switch {
	case l.scriptVars.learnt[given]:
	case file != "":
		l.learnVariablesFile(file, text)
	case value != inherited:
		l.learnVariable(l.lifetime, workspace.Var{Assignment: text})
	}
	l.scriptVars.learnt[given] = true
}

// learnVariablesFile goes by a copy, as the script may have removed its file.
func (l *Lab) learnVariablesFile(name, text string) {
	dir, err := l.Scratch("variables")
	path := filepath.Join(dir, name)
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }() // closing the lab removes what this cannot
		err = os.WriteFile(path, []byte(text), 0o600)
	}
	if err != nil || !l.learnVariable(l.lifetime, workspace.Var{File: path}) {
		l.options.Journal.Add(text)
	}
}

// learnVariable learns the secrets that the configuration has with one more variable, and reports whether it could.
func (l *Lab) learnVariable(ctx context.Context, v workspace.Var) bool {
	input := l.loaded
	input.Vars = append(slices.Clip(input.Vars), v)
	snapshot, err := l.SnapshotOf(ctx, input)
	if err != nil {
		return false
	}
	l.options.Journal.Add(snapshot.Secrets()...)
	_ = snapshot.Close() // closing the lab removes what this cannot
	return true
}

// scriptFiles returns the text of the small files that a command line names, and of the scripts that those run.
func scriptFiles(script, dir string) string {
	const most = 1 << 20
	var texts []string
	for _, file := range shellfile.Named(script, dir) {
		if info, err := os.Stat(file.Path); err != nil || info.Size() > most {
			continue
		}
		if text, _ := os.ReadFile(file.Path); utf8.Valid(text) {
			texts = append(texts, string(text))
		}
	}
	return strings.Join(texts, "\n")
}

var shellVariable = lazyregexp.New(`\$\w+|\$\{\w+\}`)

// withEnvironment puts into shell text the values of the variables that the script inherits.
func withEnvironment(text string, env environ.Overlay) string {
	return string(shellVariable.ReplaceAllFunc([]byte(text), func(reference []byte) []byte {
		if value, isSet := env.Lookup(strings.Trim(string(reference), "${}")); isSet {
			return []byte(value)
		}
		return reference
	}))
}

const shellWord = `((?:'[^']*'|"[^"]*"|[^\s'";&|)])+)`

var exportedVariable = lazyregexp.New(`\bTF_VAR_([\w-]+)=` + shellWord)

// exportedIn finds each TF_VAR_ that shell text sets.
func exportedIn(text string) (vars []workspace.Var) {
	for _, m := range exportedVariable.FindAllStringSubmatch(text, -1) {
		words, _ := shellquote.Split(m[2]) // one word, as the pattern has matched its quotes
		vars = append(vars, workspace.Var{Assignment: m[1] + "=" + strings.Join(words, "")})
	}
	return vars
}

var variableOption = lazyregexp.New(`(?:^|\s)--?var(-file)?[= ]+` + shellWord)

// variablesIn finds each -var and -var-file in shell text.
func variablesIn(text string) (vars []workspace.Var) {
	for _, m := range variableOption.FindAllStringSubmatch(text, -1) {
		words, _ := shellquote.Split(m[2]) // one word, as the pattern has matched its quotes
		v := workspace.Var{Assignment: strings.Join(words, "")}
		if m[1] != "" {
			v = workspace.Var{File: v.Assignment}
		}
		if !slices.Contains(vars, v) {
			vars = append(vars, v)
		}
	}
	return vars
}
