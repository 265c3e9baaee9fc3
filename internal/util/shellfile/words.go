package shellfile

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A role is what a command does with a word.
type role int

const (
	argument    role = iota
	commandName      // runs it, from PATH unless it has a slash
	interpreted      // hands it to an interpreter
	directory        // changes to it
)

// A word may be the name of a file.
type word struct {
	text string
	role role
	// written is the word as the text has it, if it holds a variable or a command's output.
	written string
}

// unknown stands for a value that only running the text would give.
const unknown = "\x01"

// variables holds those that shell text has set, over the environment.
type variables map[string]string

func (v variables) Get(name string) expand.Variable {
	value, isSet := v[name]
	if !isSet {
		value, isSet = os.LookupEnv(name)
	}
	if !isSet {
		return expand.Variable{}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func (variables) Each(func(string, expand.Variable) bool) {}

// set forgets a variable that gets a second value, as there is no telling which one a branch or a loop leaves.
func (v variables) set(name, value string) {
	if old, isSet := v[name]; isSet && old != value {
		value = unknown
	}
	v[name] = value
}

var interpreter = lazyregexp.New(
	`^(\.|source|(ba|da|k|z)?sh|python[\d.]*|ruby|perl|node|pwsh|powershell)(\.exe)?$`)

// prefixes are commands that run the rest of their line.
var prefixes = []string{"exec", "command", "env", "nohup", "sudo", "eval"}

// A reader collects the words of shell text, in order. It runs nothing.
type reader struct {
	vars  variables
	words []word
}

// read adds the words of a text. One that is not in the shell's language is only split.
func (r *reader) read(text string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		r.words = append(r.words, splitWords(text)...)
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CallExpr:
			r.call(n.Args)
		case *syntax.Assign:
			if n.Name != nil && n.Value != nil {
				r.vars.set(n.Name.Value, r.add(n.Value, argument))
			}
		case *syntax.WordIter:
			for _, item := range n.Items {
				r.vars.set(n.Name.Value, r.add(item, argument))
			}
		case *syntax.Redirect:
			if n.Op == syntax.RdrIn {
				r.add(n.Word, argument)
			}
		}
		return true
	})
}

func (r *reader) call(args []*syntax.Word) {
	next := commandName
	for _, arg := range args {
		text := r.expand(arg)
		if _, value, assigns := strings.Cut(text, "="); assigns {
			r.words = append(r.words, word{text: value})
		}
		// An argument with spaces may be another command, as after sh -c.
		if next != argument && strings.ContainsAny(text, " \n") && len(text) < len(source(arg)) {
			r.read(text)
		}
		if strings.HasPrefix(text, "-") {
			continue
		}
		r.add(arg, next)
		switch {
		case interpreter.MatchString(filepath.Base(text)) && (next == commandName || text != "."):
			next = interpreted
		case next == commandName && (text == "cd" || text == "pushd"):
			next = directory
		case next == commandName && (slices.Contains(prefixes, text) || strings.Contains(text, "=")):
		default:
			next = argument
		}
	}
}

// add takes a word, and returns its value.
func (r *reader) add(w *syntax.Word, as role) string {
	added := word{text: r.expand(w), role: as}
	if written := source(w); strings.ContainsAny(written, "$`") {
		added.written = written
	}
	r.words = append(r.words, added)
	return added.text
}

func (r *reader) expand(w *syntax.Word) string {
	config := &expand.Config{
		Env:       r.vars,
		CmdSubst:  r.substitute,
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
	}
	text, err := expand.Literal(config, w)
	if err != nil {
		return unknown
	}
	return text
}

// substitute knows the output of the commands by which a script finds its own directory.
func (r *reader) substitute(out io.Writer, command *syntax.CmdSubst) error {
	output := unknown
	dir := "."
	syntax.Walk(command, func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 {
			return true
		}
		last := r.expand(call.Args[len(call.Args)-1])
		switch call.Args[0].Lit() {
		case "cd":
			dir = last
		case "pwd":
			output = dir
		case "realpath", "readlink":
			output = last
		case "dirname":
			output = last + "/.."
		default:
			output = unknown
		}
		return false
	})
	_, err := io.WriteString(out, output)
	return err
}

func source(w *syntax.Word) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, w) // a Builder takes everything
	return text.String()
}

var token = lazyregexp.New(`"[^"\n]*"|'[^'\n]*'|[^\s;&|<>()'",\[\]]+`)

// splitWords finds what may be names in another language than the shell's.
func splitWords(text string) (words []word) {
	for _, raw := range token.FindAllString(text, -1) {
		plain := strings.Trim(raw, `"'`)
		words = append(words, word{text: plain})
		if plain != raw {
			words = append(words, splitWords(plain)...)
		}
	}
	return words
}
