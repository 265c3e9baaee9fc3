package versions

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

func TestOverrideReplacesAConstraint(t *testing.T) {
	dir := t.TempDir()
	for name, constraint := range map[string]string{"main.tf": "1.0.0", "override.tf": "2.0.0"} {
		text := fmt.Sprintf(`terraform {
  required_providers {
    a = { source = "x/a", version = %q }
  }
}`, constraint)
		if err := disk.WritePrivate(filepath.Join(dir, name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	declared, err := Read(t.Context(), WorkTree{Root: dir}, false)
	provider, _ := tflang.ProviderSource("x/a", false)
	if got := declared.Required[provider].String(); got != "2.0.0" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
