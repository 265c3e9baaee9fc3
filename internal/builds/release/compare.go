package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

var wordOrNumber = lazyregexp.New(`[a-z]+|[0-9]+`)

// Compare orders versions as they were released. Unlike Version.Compare it reads
// the numbers in a prerelease as numbers (rc9 before rc10) and ignores case.
func Compare(a, b *version.Version) int {
	x := a.Prerelease()
	y := b.Prerelease()
	if x == "" || y == "" {
		return a.Compare(b)
	}
	return cmp.Or(
		slices.Compare(a.Segments64(), b.Segments64()),
		slices.CompareFunc(
			wordOrNumber.FindAllString(strings.ToLower(x), -1),
			wordOrNumber.FindAllString(strings.ToLower(y), -1),
			compareParts,
		),
		strings.Compare(x, y),
	)
}

func compareParts(x, y string) int {
	if x[0] > '9' || y[0] > '9' {
		return strings.Compare(x, y)
	}
	x = strings.TrimLeft(x, "0")
	y = strings.TrimLeft(y, "0")
	return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
}

// Newest returns the newest usable release that fits, or nil. The releases are in the order of Compare.
func Newest(releases []Release, fits func(*version.Version) bool) *version.Version {
	for _, r := range slices.Backward(releases) {
		if r.Unusable == "" && fits(r.Version) {
			return r.Version
		}
	}
	return nil
}
