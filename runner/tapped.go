package runner

import (
	"os"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/sandbox/plugin"
	"github.com/tfbisect/tfbisect/internal/secret/spool"
	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
)

// Tapped visits what the providers have been given or have returned since the last call, secrets included.
// It needs Job.Tap. After an error, something is missing.
func (r *Run) Tapped(visit func(protodata.Object)) error {
	return r.tapped.ReadNew(func(record []byte) { visit(protodata.Parse(record)) })
}

// tap puts a shim in the place of each provider. A shared provider and the fence have relays of their own.
func (r *Run) tap() (err error) {
	if r.tapped, err = spool.New(r.path("tapped")); err != nil {
		return err
	}
	for provider, executable := range r.Providers {
		if err := r.addShim(provider, executable); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) addShim(provider tfaddr.Provider, executable string) error {
	dir, err := os.MkdirTemp(r.plainDir, "")
	if err != nil {
		return err
	}
	shim, err := plugin.PrepareShim(dir, executable)
	if err != nil {
		return err
	}
	r.providerDirs[provider] = dir
	return launch.LinkSelf(shim)
}
