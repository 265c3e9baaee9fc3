// Package lazyregexp compiles regular expressions on first use. Every probe starts this program several times, as
// a launcher or a shim, and those starts should not pay for the package-level expressions that they never use.
package lazyregexp

import (
	"os"
	"regexp"
	"strings"
	"sync"
)

// A Regexp has those methods of regexp.Regexp that are in use. It is safe for concurrent use.
type Regexp struct{ compiled func() *regexp.Regexp }

// New stands in for regexp.MustCompile. Under test it compiles at once, so that no broken expression goes unseen.
func New(expr string) *Regexp {
	r := &Regexp{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })}
	if runsTests() {
		r.compiled()
	}
	return r
}

// runsTests tells a test program that `go test` started from the product, and from one that the tests start as a helper.
// It goes by the arguments alone, as testing.Testing would link that package into the product.
func runsTests() bool {
	return len(os.Args) > 1 && strings.HasPrefix(os.Args[1], "-test.")
}

func (r *Regexp) Match(text []byte) bool { return r.compiled().Match(text) }

func (r *Regexp) MatchString(text string) bool { return r.compiled().MatchString(text) }

func (r *Regexp) FindString(text string) string { return r.compiled().FindString(text) }

func (r *Regexp) FindStringIndex(text string) []int { return r.compiled().FindStringIndex(text) }

func (r *Regexp) FindSubmatch(text []byte) [][]byte { return r.compiled().FindSubmatch(text) }

func (r *Regexp) FindSubmatchIndex(text []byte) []int {
	return r.compiled().FindSubmatchIndex(text)
}

func (r *Regexp) FindStringSubmatch(text string) []string {
	return r.compiled().FindStringSubmatch(text)
}

func (r *Regexp) FindStringSubmatchIndex(text string) []int {
	return r.compiled().FindStringSubmatchIndex(text)
}

func (r *Regexp) FindAll(text []byte, n int) [][]byte { return r.compiled().FindAll(text, n) }

func (r *Regexp) FindAllString(text string, n int) []string {
	return r.compiled().FindAllString(text, n)
}

func (r *Regexp) FindAllStringIndex(text string, n int) [][]int {
	return r.compiled().FindAllStringIndex(text, n)
}

func (r *Regexp) FindAllSubmatch(text []byte, n int) [][][]byte {
	return r.compiled().FindAllSubmatch(text, n)
}

func (r *Regexp) FindAllStringSubmatch(text string, n int) [][]string {
	return r.compiled().FindAllStringSubmatch(text, n)
}

func (r *Regexp) FindAllStringSubmatchIndex(text string, n int) [][]int {
	return r.compiled().FindAllStringSubmatchIndex(text, n)
}

func (r *Regexp) ReplaceAll(text, with []byte) []byte { return r.compiled().ReplaceAll(text, with) }

func (r *Regexp) ReplaceAllFunc(text []byte, with func([]byte) []byte) []byte {
	return r.compiled().ReplaceAllFunc(text, with)
}

func (r *Regexp) ReplaceAllString(text, with string) string {
	return r.compiled().ReplaceAllString(text, with)
}

func (r *Regexp) ReplaceAllStringFunc(text string, with func(string) string) string {
	return r.compiled().ReplaceAllStringFunc(text, with)
}

func (r *Regexp) Split(text string, n int) []string { return r.compiled().Split(text, n) }
