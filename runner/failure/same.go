package failure

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Likeness says how two failures relate.
type Likeness int

const (
	// Unlike failures have different causes.
	Unlike Likeness = iota
	// Renamed crashes differ in nothing but the name of the function that crashed.
	// They are the same bug, unless one program holds both functions.
	Renamed
	// Same failures have one cause.
	Same
)

// Compare says whether got is the failure want.
//
// Crashes agree on the kind of panic and on the first function of the provider,
// whatever its package. Errors agree on what they say and where, or come from one condition.
func Compare(want, got *Failure) Likeness {
	switch {
	case want.Kind != got.Kind || want.Core != got.Core:
		return Unlike
	case want.Kind == Crash:
		return compareCrashes(want, got)
	}
	wanted := want.identity()
	said := gist(want.Message)
	for _, d := range got.Errors {
		// A failure that was stored has only its message.
		alike := d.identity() == wanted || wanted == said && gist(d.String()) == said
		if !d.hidesCrash() && alike && overlap(want.Addresses, addressSet([]string{d.Address})) {
			return Same
		}
	}
	return Unlike
}

// Signature is equal for two failures that Compare calls Same, addresses aside. Of
// several errors only the one behind Message counts. It is "" for a failure that
// matches nothing: a crash without frames, or the error that an old Terraform gives for any crash.
func (f *Failure) Signature() string {
	switch {
	case f.Kind == Error && Diagnostic{Summary: f.Message}.hidesCrash():
		return ""
	case f.Kind != Crash:
		return string(f.Kind) + "|" + f.identity()
	case len(f.Frames) == 0:
		return ""
	}
	program := "plugin"
	if f.Core {
		program = "core"
	}
	return strings.Join([]string{string(Crash), program, panicKind(f.Message), FunctionName(f.Frames[0])}, "|")
}

func compareCrashes(a, b *Failure) Likeness {
	switch {
	case len(a.Frames) == 0 || len(b.Frames) == 0 || panicKind(a.Message) != panicKind(b.Message):
		return Unlike
	case FunctionName(a.Frames[0]) == FunctionName(b.Frames[0]):
		return Same
	case gist(a.Message) == gist(b.Message) && a.RPC == b.RPC && overlap(a.Addresses, b.Addresses) &&
		neighbours(a) == neighbours(b):
		return Renamed
	}
	return Unlike
}

// neighbours names the function that the crashed one called, and its caller.
func neighbours(f *Failure) (names [2]string) {
	lines := strings.Split(f.Trace, "\n")
	stack, _ := parseStack(lines[slices.IndexFunc(lines, startsGoroutine)+1:])
	stack = slices.DeleteFunc(fromPanic(stack), func(fr frame) bool { return !fr.outsideRuntime() })
	crashed := func(fr frame) bool { return fr.function == f.Frames[0] }
	i := slices.IndexFunc(stack, crashed)
	if i < 0 {
		return [2]string{f.Frames[0]} // without a trace there is nothing to agree on
	}
	if i > 0 {
		names[0] = FunctionName(stack[i-1].function)
	}
	if callers := slices.DeleteFunc(stack[i:], crashed); len(callers) > 0 {
		names[1] = FunctionName(callers[0].function)
	}
	return names
}

var (
	instanceKey = lazyregexp.New(`\[("(?:[^"\\]|\\.)*"|\d+)\]`)
	modulePath  = lazyregexp.New(`^(module\.[\w-]+\.)+`)
)

// WithoutKeys turns the address of an instance into that of its resource.
func WithoutKeys(address string) string { return instanceKey.ReplaceAllString(address, "") }

// SameResource reports whether two addresses name one resource. Instance keys do not count, and neither
// does a module path that only one of them has, as Terraform gives those for some errors and not others.
func SameResource(a, b string) bool {
	a = WithoutKeys(a)
	b = WithoutKeys(b)
	if len(a) < len(b) {
		a, b = b, a
	}
	before, found := strings.CutSuffix(a, b)
	return found && modulePath.FindString(before) == before
}

// overlap reports whether two lists share a resource, or either is empty.
func overlap(a, b []string) bool {
	return len(a) == 0 || len(b) == 0 || slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return SameResource(x, y) })
	})
}

var closureSuffix = lazyregexp.New(`(\.(func|gowrap|deferwrap)?\d+|-fm|-range\d+)+$`)

// FunctionName reduces a frame to its name and receiver type, as in "Server.Plan".
func FunctionName(function string) string {
	function = strings.ReplaceAll(function, "[...]", "")
	_, name, _ := strings.Cut(function[strings.LastIndex(function, "/")+1:], ".")
	outer := closureSuffix.ReplaceAllString(name, "")
	parts := strings.Split(outer, ".")
	// A closure's name starts with every function that its maker was inlined into.
	if n := len(parts); outer != name && n > 1 && !strings.HasPrefix(parts[n-2], "(") {
		parts = parts[n-1:]
	}
	return strings.NewReplacer("(", "", "*", "", ")", "").Replace(strings.Join(parts[max(0, len(parts)-2):], "."))
}

const dataRace = "concurrent map"

// panicKind names the runtime fault behind a message, or "" for a panic that code asked for.
func panicKind(message string) string {
	for _, kind := range []string{
		dataRace, "nil pointer dereference", "interface conversion", "index out of range", "slice bounds out of range",
		"assignment to entry in nil map", "divide by zero", "stack overflow", "out of memory", "closed channel",
		"unhashable type", "uncomparable type",
	} {
		if strings.Contains(message, kind) {
			return kind
		}
	}
	return ""
}

// varying matches the parts of a message that change from run to run.
var varying = lazyregexp.New(strings.Join([]string{
	`(?i:(?:request|trace|correlation|operation|host)[ _-]?id)["']?[:= ]+["']?[\w/+=.:-]+`,
	`\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:\.\d+)?(?:Z| ?[+-]\d\d:?\d\d)?)?`,
	`(?:\b[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} )?\b\d\d:\d\d:\d\d(?:\.\d+)?`,
	`\b(?:\d+(?:\.\d+)?(?:ns|µs|ms|s|m|h))+\b`,
	`\b[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\b`,
	`\b\d+(?:\.\d+){2,3}(?::\d+)?\b`,
	`(?:^|[\s"'(=])(?:[A-Za-z]:|~|\.\.?)?[/\\][^"':,)]*[/\\][^\s"':,)]*`,
	`\b0x[[:xdigit:]]+\b|\d{5,}`,
	` ?\[recovered[^\]]*\]`,
	`\[("[^"]*"|\d+)\]`, // an instance key; saved runs hold signatures in which one with an escaped quote stays
}, "|"))

var longWord = lazyregexp.New(`[A-Za-z0-9]{8,}`)

// changedValue is no part of varying, where each other match would make it scan to the end again.
var changedValue = lazyregexp.New(`was cty\..*, but now cty\.\S+`)

// maxGist is how many bytes of a message count.
const maxGist = 256 << 10

// gist is what a message says, without its ids, times, paths and line breaks.
func gist(message string) string {
	message = changedValue.ReplaceAllString(message, "")
	message = varying.ReplaceAllString(message[:min(len(message), maxGist)], "")
	message = longWord.ReplaceAllStringFunc(message, func(word string) string {
		digits := len(word) - len(strings.Map(dropDigit, word))
		hex := strings.Trim(strings.ToLower(word), "0123456789abcdef") == ""
		if digits > 3 || digits > 0 && len(word) >= 12 && hex {
			return ""
		}
		return word
	})
	return strings.Join(strings.Fields(message), "")
}

func dropDigit(r rune) rune {
	if r >= '0' && r <= '9' {
		return -1
	}
	return r
}
