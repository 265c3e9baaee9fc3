package main

import (
	"fmt"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestAStartReleaseStoppedAtALoginOrAReadIsNotCleared(t *testing.T) {
	for name, resource := range map[string]string{
		"a login that ignores the proxy": `"sample_escape" "e" {
  way    = "direct"
  target = "%s/metadata/identity/oauth2/token"
}`,
		"a login after the tunnel has shut": `"sample_request" "r" {
  method = "POST"
  url    = "%s/oauth2/v2.0/token"
}`,
		"a read": `"sample_request" "r" {
  method = "GET"
  url    = "%s/queues/q"
}`,
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, nil)
			a := l.newAPI()
			l.write(files{"main.tf": pinned("1.6.0") + "resource " + fmt.Sprintf(resource, a.url)})
			r := l.run("--apply", "--bad", "1.6.0").exits(1).report()
			if p := probeOf(r, "1.6.0"); p.Verdict != bisect.Untestable || p.Cause != trial.AtFence {
				t.Errorf("got %+v", p)
			}
			if got := a.String(); got != "[] false" {
				t.Errorf("the API has %s", got)
			}
		})
	}
}
