package fence_test

import (
	"os"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
)

func TestMain(m *testing.M) {
	launch.Main()
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
