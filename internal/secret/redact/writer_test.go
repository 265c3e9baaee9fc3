package redact

import (
	"io"
	"strings"
	"testing"
)

func TestWriterMasksHoweverWritesAreSplit(t *testing.T) {
	const text = "a hunter2\r\n\nb hun\x1b[0mter2 c\n│ (correct\n│ \\\"horse\\\"\n│ battery)\nlast hunter2"
	const want = "a #\r\n\nb # c\n│ (#)\nlast #"
	m := New()
	m.Add("hunter2", `correct "horse" battery`)
	for size := 1; size <= len(text); size++ {
		var out strings.Builder
		w := m.Writer(&out)
		for at := 0; at < len(text); at += size {
			if _, err := io.WriteString(w, text[at:min(at+size, len(text))]); err != nil {
				t.Fatal(err)
			}
		}
		if !strings.HasSuffix(out.String(), ")\n") {
			t.Errorf("writes of %d bytes: before Close, got %q, want all whole lines", size, out.String())
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if got := strings.ReplaceAll(out.String(), marker, "#"); got != want {
			t.Errorf("writes of %d bytes: got %q, want %q", size, got, want)
		}
	}
}

func TestWriterWaitsForTheEndOfAPrivateKey(t *testing.T) {
	var out strings.Builder
	w := New().Writer(&out)
	for line := range strings.Lines("before\n" + privateKey + "\nafter\n") {
		if _, err := io.WriteString(w, line); err != nil {
			t.Fatal(err)
		}
	}
	if want := "before\n" + keyBegin + marker + keyEnd + "\nafter\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
