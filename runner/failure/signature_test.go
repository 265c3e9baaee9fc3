package failure

import "testing"

func TestSignaturesAreEqualWhenFailuresAreTheSame(t *testing.T) {
	const nilPointer = "panic: runtime error: invalid memory address or nil pointer dereference"
	failures := []*Failure{
		{Kind: Crash, Message: nilPointer, Frames: []string{"a.example/p/one.read"}},
		{Kind: Crash, Message: nilPointer + " [recovered]", Frames: []string{"a.example/p/two.read.func1"}},
		{Kind: Crash, Message: nilPointer, Frames: []string{"a.example/p/one.read"}, Core: true},
		{Kind: Crash, Message: nilPointer, Frames: []string{"a.example/p/one.create"}},
		{Kind: Crash, Message: "panic: index out of range [2]", Frames: []string{"a.example/p/one.read"}},
		{Kind: Crash, Message: nilPointer},
		FromErrors([]Diagnostic{{Summary: "reading queue", Detail: "denied, request id: a1"}}),
		FromErrors([]Diagnostic{{Summary: "reading queue", Detail: "denied, request id: b2"}}),
		FromErrors([]Diagnostic{{Summary: "reading queue", Detail: "not found"}}),
	}
	for _, a := range failures {
		for _, b := range failures {
			equal := a.Signature() != "" && a.Signature() == b.Signature()
			if same := Compare(a, b) == Same; equal != same {
				t.Errorf("signatures %q and %q, but Same is %v", a.Signature(), b.Signature(), same)
			}
		}
	}
}

func TestDiagnosticNamesTheFileOfItsSnippet(t *testing.T) {
	for snippet, want := range map[string]string{
		`  on my modules/a.tf line 3, in resource "a_b" "c":`: "my modules/a.tf",
		`  on ..\net\main.tf line 12:`:                        `..\net\main.tf`,
		``:                                                    "",
	} {
		if got := Parse("Error: no\n\n" + snippet + "\n\nWhy not.\n").Errors[0].File; got != want {
			t.Errorf("%q: File is %q, want %q", snippet, got, want)
		}
	}
}
