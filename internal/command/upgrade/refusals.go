package upgrade

import (
	"context"
	"fmt"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

// refuseConflicts blames each raised dependency that init would refuse on account of a module's requirements.
func (c *comparison) refuseConflicts(ctx context.Context) error {
	for {
		rest := c.accepted()
		conflicts, err := c.workshop.conflicts(ctx, raising(c.old, rest...))
		if err != nil || len(conflicts) == 0 {
			return err
		}
		i := indexOf(rest, conflicts[0].module)
		if i < 0 {
			i = indexOf(rest, conflicts[0].required)
		}
		if i < 0 {
			return nil // the old versions conflict too, as their plan will say
		}
		o := c.outcomes[rest[i].Product]
		o.status = report.Regressed
		o.addReason("The work tree's init fails, as " + conflicts[0].why)
		c.refused = append(c.refused, rest[i])
	}
}

// accepted returns the raised dependencies that init would take together.
func (c *comparison) accepted() []dependency { return without(c.raised, c.refused...) }

// refuseLocks keeps a work tree from passing whose lock file init would refuse, whatever stood in for that release.
func (c *comparison) refuseLocks() {
	for _, d := range c.raised {
		o := c.outcomes[d.Product]
		switch {
		case o.status != report.Clean:
			continue
		case d.withdrawn != nil:
			o.addReason(fmt.Sprintf("%s is no longer offered, so init would fail", d.withdrawn))
		case d.stale != nil && c.underWay:
			o.addReason(fmt.Sprintf("The constraints do not allow the lock file's %s, so init would fail", d.stale))
		default:
			continue
		}
		o.status = report.Untestable
		o.addReason(d.toName + " shows nothing new")
		o.recommended = &d.to
	}
}
