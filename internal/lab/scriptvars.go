package lab

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/lazyregexp"
	"github.com/tfbisect/tfbisect/workspace"
)

// learnScriptSecrets covers the variables that a script gives to Terraform itself.
func (l *Lab) learnScriptSecrets(ctx context.Context) {
	script := locateScript(l.options.Command.Shell, l.Config.Dir)
	for _, v := range variablesIn(script + "\n" + scriptFile(script, l.Config.Dir)) {
		input := l.options.Input
		input.Exclude = []string{l.options.Cache.Dir()}
		input.Vars = append(slices.Clip(input.Vars), v)
		snapshot, err := l.SnapshotOf(ctx, input)
		if err != nil {
			l.options.Journal.Note("The script sets variables that could not be read beforehand, " +
				"so their values are not masked.")
			continue
		}
		l.options.Journal.Add(snapshot.Secrets()...)
		_ = snapshot.Close() // closing the lab removes what this cannot
	}
}

// scriptFile returns the text of the file that a command line begins with, or "" if that is no small file.
func scriptFile(script, dir string) string {
	const most = 1 << 20
	words, _ := shellquote.Split(script)
	if len(words) == 0 {
		return ""
	}
	path := words[0]
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > most {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

var variableOption = lazyregexp.New(`(?:^|\s)--?var(-file)?[= ]+((?:'[^']*'|"[^"]*"|[^\s'";&|)])+)`)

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
