package investigate

import (
	"context"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/engine/subject"
)

// hintedHistory is a subject's history, with the release that the lock file held before the start as its hint.
// A hint is there to save downloads, so git is not asked if none is needed, or if the user has named a good release.
func hintedHistory(
	ctx context.Context, s Setting, tested subject.Subject, start *version.Version, bounds subject.Bounds,
) (subject.History, error) {
	h, err := tested.History(ctx, start, bounds)
	if err != nil || !tested.Product.IsProvider() || s.LockedBefore == nil || h.Good >= 0 || h.OlderAreReady() {
		return h, err
	}
	if earlier, found := s.LockedBefore(ctx, tested.Product.Provider, start); found {
		h = h.WithHint(earlier)
	}
	return h, nil
}
