package main

import (
	"slices"
	"testing"
)

func TestAReadThatCouldBeAWriteIsLeftOut(t *testing.T) {
	got := reads([]post{
		{"ListThings", "/list"}, {"GetTags", "/tags/{type}"}, {"ChangeTags", "/tags/{type}/{id}"},
		{"GetThing", "/things/{id}"}, {"ImportThing", "/things/import"},
		{"ListTeams", "/teams"}, {"CreateTeam", "/teams/?create"},
		{"ListUsers", "/users?List"},
		{"GetStatus", "/topics/a/status"}, {"Publish", "/topics/{topic+}"},
	})
	if want := []post{{"ListThings", "/list"}, {"GetTags", "/tags/{type}"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
