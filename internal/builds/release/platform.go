package release

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// NativePlatform is the platform that this program was built for.
const NativePlatform = runtime.GOOS + "_" + runtime.GOARCH

var platformName = lazyregexp.New(`^[a-z0-9]+_[a-z0-9]+$`)

// platforms are those whose builds will run, written OS_ARCH, in order of preference.
type platforms []string

// runnableOn returns the platforms whose builds run on the given one.
func runnableOn(platform string) (platforms, error) {
	platform = cmp.Or(platform, NativePlatform)
	switch {
	case !platformName.MatchString(platform):
		return nil, fmt.Errorf("%q is not a platform such as linux_amd64", platform)
	case platform == "darwin_arm64":
		// Few releases from before 2021 were built for Apple Silicon, and Rosetta runs the others.
		return platforms{platform, "darwin_amd64"}, nil
	}
	return platforms{platform}, nil
}

// missing is the reason why a release that has none of the platforms is untestable.
func (p platforms) missing() string { return "no build for " + strings.Join(p, " or ") }
