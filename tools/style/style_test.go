// Package style holds the code to the rules of CONTRIBUTING.md that no linter has.
package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheCodeIsWrittenOut(t *testing.T) {
	repository := os.DirFS("../..")
	err := fs.WalkDir(repository, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == "testdata" || path != "." && strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		text, err := fs.ReadFile(repository, path)
		for _, fault := range faultsIn(t, path, string(text)) {
			t.Error(fault)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheRules(t *testing.T) {
	for statement, allowed := range map[string]bool{
		"if x := f(); x {}":                true,
		"if x, err = f(); err != nil {}":   true,
		"a, b = f()":                       true,
		"a, b = b, a":                      true,
		"for i, j := 0, n; i < j; i++ {}":  true,
		"if x = f(); x {}":                 false,
		"if err = f(); err == nil || x {}": false,
		"if n++; n > 1 {}":                 false,
		"switch f(); {}":                   false,
		"a, b := 1, 2":                     false,
	} {
		if faults := faultsIn(t, "x.go", "package p\nfunc _() {"+statement+"}"); allowed != (faults == nil) {
			t.Errorf("%s: got %q", statement, faults)
		}
	}
}

func faultsIn(t *testing.T, path, text string) (faults []string) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, text, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	report := func(at ast.Node, fault string) { faults = append(faults, files.Position(at.Pos()).String()+": "+fault) }
	var loopStart ast.Stmt
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.ForStmt:
			loopStart = node.Init
		case *ast.IfStmt:
			if !onlyDeclares(node.Init) && !checksError(node) {
				report(node, "the header changes state: give that its own line")
			}
		case *ast.SwitchStmt:
			if !onlyDeclares(node.Init) {
				report(node, "the header changes state: give that its own line")
			}
		case *ast.AssignStmt:
			if len(node.Rhs) > 1 && node != loopStart && !swaps(node) {
				report(node, "give each assignment its own line")
			}
		}
	}
	return faults
}

func onlyDeclares(header ast.Stmt) bool {
	assignment, assigns := header.(*ast.AssignStmt)
	return header == nil || assigns && assignment.Tok == token.DEFINE
}

// checksError reports whether a statement is Go's usual `if x, err = f(); err != nil`.
func checksError(s *ast.IfStmt) bool {
	assignment, assigns := s.Init.(*ast.AssignStmt)
	return assigns && types.ExprString(assignment.Lhs[len(assignment.Lhs)-1]) == "err" &&
		types.ExprString(s.Cond) == "err != nil"
}

func swaps(s *ast.AssignStmt) bool {
	reversed := slices.Clone(s.Rhs)
	slices.Reverse(reversed)
	return slices.EqualFunc(s.Lhs, reversed, func(a, b ast.Expr) bool { return types.ExprString(a) == types.ExprString(b) })
}
