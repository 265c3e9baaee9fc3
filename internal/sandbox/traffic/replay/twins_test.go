package replay

import (
	"slices"
	"testing"
)

const oldC, newC = "app-20260101000000000000000003", "app-2027020200000000000000000c"

func madeRole(name string) []string {
	return []string{"AWS GetRole&RoleName=" + name + " -> 404 none", "AWS CreateRole&RoleName=" + name + " -> 200 " + name,
		"AWS GetRole&RoleName=" + name + " -> 200 " + name, "AWS ListPolicies&RoleName=" + name + " -> 200 empty"}
}

func attached(name, policy string) []string {
	return []string{"AWS AttachPolicy&Policy=" + policy + "&RoleName=" + name + " -> 200 ok",
		"AWS ListPolicies&RoleName=" + name + " -> 200 " + policy, "AWS GetRole&RoleName=" + name + " -> 200 " + name}
}

func TestTwinsAreReadAsTheyWereWritten(t *testing.T) {
	tape := load(t, slices.Concat(madeRole(oldA), madeRole(oldB), madeRole(oldC),
		attached(oldA, "logs"), attached(oldB, "mail"), attached(oldC, "mail"))...)
	for name, played := range map[string][][]string{
		"all are made first": {madeRole(newA), madeRole(newB), madeRole(newC),
			attached(newA, "mail"), attached(newB, "mail"), attached(newC, "logs")},
		"each is finished before the next is made": {madeRole(newA), attached(newA, "mail"),
			madeRole(newB), attached(newB, "mail"), madeRole(newC), attached(newC, "logs")},
		"one is half made": {madeRole(newA), madeRole(newB)[:1], attached(newA, "mail"),
			madeRole(newB), attached(newB, "logs")},
		"one that has been told apart stays": {madeRole(newA), madeRole(newB), madeRole(newC),
			attached(newB, "mail"), attached(newA, "mail"), attached(newC, "logs"), attached(newB, "mail")[1:]},
	} {
		t.Run(name, func(t *testing.T) { playAll(t, tape.Play(), slices.Concat(played...)...) })
	}
}

func TestTheCallsThatATwinPlayedAreEnough(t *testing.T) {
	recorded := slices.Concat(madeRole(oldA), madeRole(oldB), madeRole(oldC), attached(oldB, "mail"))
	played := slices.Concat(madeRole(newA), attached(newA, "mail"))
	session := load(t, recorded...).Play()
	playAll(t, session, played...)
	var kept []string
	for _, entry := range slices.Backward(session.Use().Entries) {
		kept = append(kept, recorded[len(recorded)-1-entry])
	}
	if slices.Contains(kept, madeRole(oldC)[1]) {
		t.Errorf("the third role was kept: %q", kept)
	}
	playAll(t, load(t, kept...).Play(), played...)
}
