package environ

import (
	"maps"
	"os"
	"testing"
)

func TestOverlay(t *testing.T) {
	t.Setenv("KEPT", "process")
	t.Setenv("COVERED", "process")
	o := Overlay{"COVERED": "", "ADDED": "overlay"}
	all := o.All()
	for name, want := range map[string]string{"KEPT": "process", "COVERED": "", "ADDED": "overlay"} {
		if got, isSet := o.Lookup(name); got != want || !isSet || all[name] != want {
			t.Errorf("%s is %q (set: %v), and %q among all; want %q", name, got, isSet, all[name], want)
		}
	}
	if _, leaked := os.LookupEnv("ADDED"); leaked || Overlay(nil).Get("COVERED") != "process" {
		t.Error("the process's own environment has changed")
	}
}

func TestSplit(t *testing.T) {
	got := Split([]string{"A=1", "B=x=y", `=C:=C:\`, "A=2", "EMPTY="})
	if want := map[string]string{"A": "2", "B": "x=y", "EMPTY": ""}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
