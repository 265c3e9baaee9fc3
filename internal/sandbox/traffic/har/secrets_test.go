package har

import "testing"

func TestReplacingKeepsCBORWhole(t *testing.T) {
	replacer := Secrets{"hunter2-hunter2": Placeholder}.Replacer()
	got := ReplaceInBody([]byte("\xa2\x61a\x74key=hunter2-hunter2;\x61b\x01"), replacer.Replace)
	if want := "\xa2\x61a\x78\x19key=" + Placeholder + ";\x61b\x01"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
