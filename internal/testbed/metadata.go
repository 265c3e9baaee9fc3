package testbed

import (
	"cmp"
	"os"
)

// NoMetadataServer is an address on which nothing can listen.
const NoMetadataServer = "127.0.0.1:0"

// A fence's shim passes logins on to the machine's own metadata server, unless variables name another. A test's shim
// is a copy of the test program, and every test of a fence imports this package, so none can reach the real one.
func init() {
	if os.Getenv("TFBISECT_FENCE_CONTROL") == "" {
		return
	}
	for name, nowhere := range map[string]string{
		"GCE_METADATA_HOST": NoMetadataServer,
		"ARM_MSI_ENDPOINT":  "http://" + NoMetadataServer + "/token",
	} {
		if err := os.Setenv(name, cmp.Or(os.Getenv(name), nowhere)); err != nil {
			panic(err)
		}
	}
}
