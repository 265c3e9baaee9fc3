package spool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func newSpool(t *testing.T) (_ *Spool, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "a spool")
	s, err := New(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s, path
}

func readNew(s *Spool) (records []string, err error) {
	err = s.ReadNew(func(record []byte) { records = append(records, string(record)) })
	return records, err
}

func TestEachRecordIsReadOnceAndIsNotOnTheDisk(t *testing.T) {
	s, path := newSpool(t)
	for round := range 2 {
		var want []string
		var writers sync.WaitGroup
		for i := range 10 {
			record := fmt.Sprint(i, round, strings.Repeat("sesame\n", 5000))
			want = append(want, record)
			writers.Go(func() { s.Address.Add([]byte(record)) })
		}
		writers.Wait()
		got, err := readNew(s)
		slices.Sort(got)
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("round %d: %d records, %v", round, len(got), err)
		}
	}
	// The second is how any of the first's repeats reads in base64.
	if stored, _ := os.ReadFile(path); strings.Contains(string(stored), "sesame") || strings.Contains(string(stored), "c2VzYW1l") {
		t.Error("the file holds a record in clear")
	}
}

func TestHalfARecordCostsNoOther(t *testing.T) {
	s, path := newSpool(t)
	s.Address.Add([]byte("cut short"))
	info, err := os.Stat(path)
	if err == nil {
		err = os.Truncate(path, info.Size()-10)
	}
	early, earlyErr := readNew(s)
	s.Address.Add([]byte("whole"))
	late, lateErr := readNew(s)
	if err := errors.Join(err, earlyErr, lateErr); err != nil || early != nil || !slices.Equal(late, []string{"whole"}) {
		t.Errorf("read %q and then %q: %v", early, late, err)
	}
}

func TestALossIsReportedWhateverFollows(t *testing.T) {
	s, _ := newSpool(t)
	s.Address.Lose()
	s.Address.Add([]byte("later"))
	if _, err := readNew(s); !errors.Is(err, ErrLost) {
		t.Errorf("got %v", err)
	}
}
