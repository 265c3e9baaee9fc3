package inert

import "testing"

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"a\x1b[31mb\x1b[0m\r\n\tc":  "ab\n\tc",
		"a\x1b]0;never ends\nb":     "a\nb",
		"a\rb\bc\u009bd\u202ee\xff": "a�b�c�d�e�",
		"日本語 é 👩\u200d💻":            "日本語 é 👩\u200d💻",
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}
