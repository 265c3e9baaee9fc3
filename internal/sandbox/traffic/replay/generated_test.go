package replay

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// playAll holds the replies, in the run's own values, to those in the lines.
func playAll(t *testing.T, session *Session, lines ...string) {
	t.Helper()
	for _, line := range lines {
		request, want, _ := strings.Cut(line, " -> ")
		got := "miss"
		if c, values, ok := session.take(parse(request)); ok {
			got = fmt.Sprint(c.status, " ", string(values.reply(http.Header{}, must(session.tape.body(c)))))
		}
		if got != want {
			t.Errorf("%s got %q, want %q", request, got, want)
		}
	}
}

func TestWhatIsTakenForGenerated(t *testing.T) {
	const id, pet, integer = `"random_id"`, `"random_pet"`, `"random_integer"`
	for _, test := range []struct {
		config, recorded, live string
		want                   bool
	}{
		{"logs-", "logs-20260101000000000000000001", "logs-20260101000000129000000002", true},
		{"logs", "logs20260101000000000000000001", "logs9f3c01ab77de4410c2b5e6a7d8", true},
		{"", "0b1f6471-1bf0-4dda-aec3-cb9272f09590", "7c9e6679-7425-40de-944b-e07fc1f90ae7", true},
		{id + " jobs", "jobs-ab12cd34", "jobs-90ffe1c7", true},
		{id + " st", "stq7x2k", "stm1zzp", true},
		{id, "ab12cd34", "90ffe1c7", true},
		{id + " jobs", "jobs-a-Q7_x1", "jobs-ZZk3b0p", true},
		{`"random_password"`, "aB3$x!k9Lm_2Qp#z", "Zq8w(R1]nT5yU7&c", true},
		{pet + " jobs happy", "jobs-happy-dog", "jobs-lenient-walrus", true},
		{pet + id, "happy-dog-ab12cd34", "lenient-walrus-90ffe1c7", true},
		{integer + " jobs", "jobs-417", "jobs-9012", true},

		{id + " jobs-ab12cd34", "jobs-ab12cd34", "jobs-90ffe1c7", false},
		{id + " jobs 90ffe1c7", "jobs-ab12cd34", "jobs-90ffe1c7", false},
		{id + " jobs mail", "jobs-ab12cd34", "mail-90ffe1c7", false},
		{"0b1f6471-1bf0-4dda-aec3-cb9272f09590", "0b1f6471-1bf0-4dda-aec3-cb9272f09590",
			"7c9e6679-7425-40de-944b-e07fc1f90ae7", false},
		{"jobs", "jobs-happy-dog", "jobs-lenient-walrus", false},
		{id + pet, "pages", "rules", false},
		{id + pet, "2021-04-01", "2023-11-15", false},
		{id + pet + " standard", "Standard_LRS", "Standard_GRS", false},
		{id + " python", "python38", "python39", false},
		{id + integer, "3600", "7215", false},
	} {
		t.Run(test.live, func(t *testing.T) {
			tape := load(t, "AWS CreateThing&Value="+test.recorded+" -> 400 bad "+test.recorded)
			tape.Spell(test.config)
			want := "miss"
			if test.want {
				want = "400 bad " + test.live
			}
			escaped := strings.ReplaceAll(test.live, "&", "%26")
			playAll(t, tape.Play(), "AWS CreateThing&Value="+escaped+" -> "+want)
		})
	}
}

const (
	oldA, oldB = "app-20260101000000000000000001", "app-20260101000000000000000002"
	newA, newB = "app-2027020200000000000000000a", "app-2027020200000000000000000b"
)

func TestGeneratedValuesAreTranslated(t *testing.T) {
	life := func(name string) []string {
		return []string{"GET /q/" + name + " -> 404 none", "PUT /q/" + name + " {} -> 201 made",
			"GET /q/" + name + " -> 200 arn%2F" + name, `POST /links {"to":"q/` + name + `"} -> 400 bad`}
	}
	session := load(t, life(oldA)...).Play()
	playAll(t, session, life(newA)...)
	playAll(t, session, "GET /q/"+newB+" -> miss")
	if got := session.AsRecorded("creating " + newA); got != "creating "+oldA {
		t.Errorf("got %q", got)
	}
}

func TestARecordedPasswordIsNotShown(t *testing.T) {
	const recorded, live = "aB3$x!k9Lm_2Qp#z", "Zq8w(R1]nT5yU7*c"
	tape := load(t, "AWS PutParameter&Value="+recorded+" -> 400 bad")
	tape.Spell(`resource "random_password" "it" {}`)
	session := tape.Play()
	playAll(t, session, "AWS PutParameter&Value="+live+" -> 400 bad")
	if got := session.AsRecorded("putting " + live); got != "putting [generated]" {
		t.Errorf("got %q", got)
	}
}

func TestAValueIsLearntFromAWriteWithAnotherField(t *testing.T) {
	tape := load(t, "AWS CreateRole&RoleName="+oldA+" -> 200 made", "AWS GetRole&RoleName="+oldA+" -> 200 "+oldA)
	playAll(t, tape.Play(), "AWS CreateRole&More=1&RoleName="+newA+" -> 200 made",
		"AWS GetRole&RoleName="+newA+" -> 200 "+newA)
}

func TestAnIDFromTheAPIIsNotGenerated(t *testing.T) {
	playAll(t, load(t, "POST /q -> 201 "+oldA, "GET /q/"+oldA+" -> 200 ok").Play(), "GET /q/"+newA+" -> miss")
}

func TestResourcesWithOnePrefixMayChangePlaces(t *testing.T) {
	roles := func(first, second, logs, mail string) []string {
		return []string{
			"AWS CreateRole&RoleName=" + first + " -> 200 " + first,
			"AWS CreateRole&RoleName=" + second + " -> 200 " + second,
			"AWS PutPolicy&Policy=logs&RoleName=" + logs + " -> 200 logs " + logs,
			"AWS PutPolicy&Policy=mail&RoleName=" + mail + " -> 400 mail " + mail,
			"AWS GetRole&RoleName=" + first + " -> 200 " + first,
		}
	}
	playAll(t, load(t, roles(oldA, oldB, oldA, oldB)...).Play(), roles(newA, newB, newB, newA)...)

	buckets := func(first, second, logs, mail string) []string {
		return []string{"GET /" + first + " -> 404 none", "GET /" + second + " -> 404 none",
			"PUT /" + logs + "?logs -> 200 ok", "PUT /" + mail + "?mail -> 200 ok",
			"GET /" + logs + " -> 200 logs", "GET /" + mail + " -> 200 mail"}
	}
	bare := func(lines []string) []string {
		for i := range lines {
			lines[i] = strings.Replace(lines[i], "?", " ", 1)
		}
		return lines
	}
	playAll(t, load(t, bare(buckets(oldA, oldB, oldA, oldB))...).Play(), bare(buckets(newA, newB, newB, newA))...)
}

func TestARepliesChecksumGoesWithItsText(t *testing.T) {
	header := http.Header{"X-Amz-Crc32": {"1"}, "Location": {"/happy-dog"}}
	got := translation{{"happy-dog", "shy-ox"}}.reply(header, []byte("\xa1\x61N\x69happy-dog"))
	if string(got) != "\xa1\x61N\x66shy-ox" || len(header) != 1 || header.Get("Location") != "/shy-ox" {
		t.Errorf("got %q with %v", got, header)
	}
}

func TestARejectedWriteInAnotherForm(t *testing.T) {
	tape := load(t, `PATCH /r/a {"name":"a","signoff":false,"wiki":true} -> 422 no`,
		`PATCH /r/a {"topics":["x"]} -> 200 ok`)
	for request, want := range map[string][]string{
		`PATCH /r/a {"name":"a","wiki":true}`:                        {"signoff"},
		`PATCH /r/a {"name":"a","signoff":true,"wiki":true,"x":[1]}`: {"signoff", "x.#"},
		`PATCH /r/b {"name":"a","wiki":true}`:                        nil,
	} {
		session := tape.Play()
		playAll(t, session, request+" -> miss")
		if miss := session.Use().Misses[0]; !slices.Equal(miss.Fields, want) || (miss.Rejected == 0) != (want == nil) {
			t.Errorf("%s: got %+v, want %v", request, miss, want)
		}
	}
	playAll(t, tape.Play(), `PATCH /r/a {"topics":["x"],"more":1} -> 200 ok`)
}

func TestACallThatNamesAResourceInAnotherWay(t *testing.T) {
	lines := []string{`GET /queues/b -> 200 {}`, `GET /queues/c -> 200 {}`, `GET /queues/a -> 200 {}`}
	for last, isOwn := range map[string]bool{
		`GET /labels/queue-a -> 400 {}`: true, `GET /labels/queue-a -> 403 {}`: true, `GET /labels/queue-b -> 404 {}`: false,
		`GET /labels/arn:aws:sqs:::a -> 200 {}`: true, `GET /labels/arn:aws:sqs:::b -> 200 {}`: false,
	} {
		all := append(lines[:3:3], last)
		tape := load(t, all...)
		failing := tape.Play()
		playAll(t, failing, all...)
		other := tape.Play()
		playAll(t, other, lines[2], "GET /queues/a/tags -> miss")
		use := other.Use()
		if use.HadAll(failing.Use().Own(use.Misses[0]), len(use.Replies)) == isOwn {
			t.Errorf("%s should count as its own: %t", last, isOwn)
		}
	}
}

func TestAResourcesOwnCalls(t *testing.T) {
	lines := []string{`GET /queues/b -> 200 {}`, `GET /queues/b/rules -> 200 {}`, `GET /queues/c -> 200 {}`,
		`GET /queues/d -> 200 {}`, `GET /queues/a -> 200 {"key":"k1"}`, `GET /keys/k1 -> 200 {}`}
	tape := load(t, lines...)
	play := func(lines ...string) Use {
		session := tape.Play()
		playAll(t, session, lines...)
		return session.Use()
	}
	failing := play(lines...)
	const more = "GET /queues/a/tags -> miss"
	for want, use := range map[bool]Use{true: play(lines[4], lines[5], more), false: play(lines[4], more)} {
		if got := use.HadAll(failing.Own(use.Misses[0]), len(use.Replies)); got != want {
			t.Errorf("after %d replies, it had its own: %t", len(use.Replies), got)
		}
	}
	failing = play(lines[4], lines[5])
	misses := play("GET /queues/c/limits -> miss", more, "GET /account -> miss").Misses
	if !misses[0].IsBeside(failing) || misses[1].IsBeside(failing) || misses[2].IsBeside(failing) {
		t.Errorf("got %+v", misses)
	}
}
