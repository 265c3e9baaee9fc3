//go:build !linux

package record

import (
	"context"
	"fmt"
	"runtime"
)

// Main returns at once: there is a forwarder only on Linux.
func Main() {}

// Run refuses, and says what to do instead.
func Run(context.Context, Job) (exitCode int, err error) {
	return 0, fmt.Errorf(`record needs Linux: on %s, a provider cannot be told to trust a certificate for
one run only. Nothing was run.
Record in your Linux pipeline, or in a Linux container that has your CLI, passing your credentials with -e or -v:
  docker run --rm -it -v "$PWD:/config" -v "$LINUX_TFBISECT:/bin/tfbisect" -w /config -e TF_DATA_DIR=/tmp/data \
    --entrypoint sh hashicorp/terraform -c 'terraform init && tfbisect record --out failure.tfrec -- terraform apply'`,
		runtime.GOOS)
}
