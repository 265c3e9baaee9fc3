package launch

import (
	"reflect"
	"testing"
)

func TestShellCall(t *testing.T) {
	const script = `"C:\my tools\check.cmd" "a b" && echo \"`
	for _, c := range []struct {
		goos, comSpec string
		want          call
	}{
		{"linux", "", call{path: "/bin/sh", args: []string{"-c", script}}},
		{"windows", "", call{path: "cmd.exe", commandLine: `"cmd.exe" /D /S /C "` + script + `"`}},
		{"windows", `C:\a b\cmd.exe`, call{path: `C:\a b\cmd.exe`, commandLine: `"C:\a b\cmd.exe" /D /S /C "` + script + `"`}},
	} {
		if got := shellCall(c.goos, c.comSpec, script); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", c.goos, got, c.want)
		}
	}
}

func TestQuotePath(t *testing.T) {
	for _, c := range []struct{ goos, path, want string }{
		{"linux", "/my $tools/check", `'/my $tools/check'`},
		{"windows", `C:\a & b/check.cmd`, `"C:\a & b\check.cmd"`},
		{"windows", `C:\%PATH%\x`, `"C:\"^%"PATH"^%"\x"`},
	} {
		if got := quotePath(c.goos, c.path); got != c.want {
			t.Errorf("%s: got %s, want %s", c.goos, got, c.want)
		}
	}
}
