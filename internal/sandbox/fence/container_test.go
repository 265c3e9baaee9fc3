package fence

import (
	"os"
	"strings"
	"testing"
)

func TestContainerCommandSuitsTheShellAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/fence.md")
	if err != nil {
		t.Fatal(err)
	}
	for goos, foreign := range map[string][]string{"darwin": {"`"}, "windows": {`\`, "$(", "$PWD:"}} {
		command := containerCommand(goos)
		if !strings.Contains(strings.ReplaceAll(string(manual), "\r", ""), command) {
			t.Errorf("the manual lacks:\n%s", command)
		}
		for _, text := range append(foreign, "go run") {
			if strings.Contains(command, text) {
				t.Errorf("the command for %s has %s", goos, text)
			}
		}
	}
}
