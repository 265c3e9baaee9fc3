package progress

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfbisect/tfbisect/bisect"
)

// A screen plays the few codes that a Display sends.
type screen struct {
	t           *testing.T
	mu          sync.Mutex
	rows        []string
	row, writes int
}

var screenCode = regexp.MustCompile(`\x1b\[(\d*)([A-Za-z])|[\r\n]|[^\x1b\r\n]+`)

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writes++
	for _, m := range screenCode.FindAllStringSubmatch(string(p), -1) {
		for len(s.rows) <= s.row {
			s.rows = append(s.rows, "")
		}
		n, _ := strconv.Atoi(m[1])
		switch {
		case m[0] == "\r" || m[2] == "m":
		case m[0] == "\n" || m[2] == "B":
			s.row++
		case m[2] == "A":
			s.row -= max(1, n)
		case m[2] == "K":
			s.rows[s.row] = ""
		case m[2] == "J":
			s.rows = s.rows[:s.row]
		case m[2] != "":
			s.t.Errorf("unexpected code %q", m[0])
		default:
			s.rows[s.row] += m[0]
		}
	}
	return len(p), nil
}

// shown returns the screen after the next redraw, and the writes so far.
func (s *screen) shown() (string, int) {
	time.Sleep(interval)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.TrimRight(strings.Join(s.rows, "\n"), "\n"), s.writes
}

func (s *screen) want(lines ...string) {
	s.t.Helper()
	if got, _ := s.shown(); got != strings.Join(lines, "\n") {
		s.t.Errorf("got:\n%s\nwant:\n%s", got, strings.Join(lines, "\n"))
	}
}

func onTerminal(t *testing.T, width int, test func(*Display, *screen)) {
	synctest.Test(t, func(t *testing.T) {
		s := &screen{t: t}
		d := New(s, Options{Terminal: true, Color: true, Width: func() int { return width }})
		defer d.Close()
		test(d, s)
	})
}

func TestLiveArea(t *testing.T) {
	onTerminal(t, 80, func(d *Display, s *screen) {
		const finished = "✗ 1.1.0    bad          1.5s  panic: boom"
		d.Finished("1.1.0")
		d.Verdict("1.1.0", bisect.Bad, "panic:\nboom", 1500*time.Millisecond)
		d.Releases("example.com/acme/sample", []string{"1.0.0", "1.1.0", "1.2.0"})
		d.Started("1.2.0")
		d.Started("1.2.0")
		d.Finished("1.2.0")
		d.Download("sample", "1.0.0", 5e6, 20e6)
		s.want(finished, "⠙ 1.2.0    run 2          0s", "↓ sample 1.0.0 ██████░░░░░░░░░░░░░░░░░░  25% of 20 MB", "sample 1.0.0 ·✗· 1.2.0")

		d.Download("sample", "1.0.0", -1, 0)
		d.Finished("1.2.0")
		d.Verdict("1.2.0", bisect.Good, "", time.Second)
		s.want(finished, "✓ 1.2.0    good         1.0s", "sample 1.0.0 ·✗✓ 1.2.0")
		_, before := s.shown()
		if _, after := s.shown(); after != before {
			t.Error("redrew an area that had not changed")
		}

		d.Close()
		d.Say("bye")
		s.want(finished, "✓ 1.2.0    good         1.0s", "bye")
	})
}

func TestNeverWiderThanTheWindow(t *testing.T) {
	for _, width := range []int{2, 10, 40, 80} {
		onTerminal(t, width, func(d *Display, s *screen) {
			long := strings.Repeat("日本", 60)
			d.Releases(long, strings.Fields(strings.Repeat("1.0.0 ", 500)))
			d.Finished(long)
			d.Verdict(long, bisect.Different, long, time.Hour)
			d.Started(long)
			for i := range 20 {
				d.Download(long[:6*i], "1.0.0", 30, int64(10*i))
			}
			got, _ := s.shown()
			for line := range strings.Lines(got) {
				if ansi.StringWidth(line) >= width {
					t.Errorf("at %d columns: %s", width, line)
				}
			}
			if rows := strings.Count(got, "\n") + 1; rows != 1+maxRows+1 {
				t.Errorf("%d rows at %d columns", rows, width)
			}
		})
	}
}

func TestSuspend(t *testing.T) {
	onTerminal(t, 80, func(d *Display, s *screen) {
		d.Releases("sample", []string{"1.0.0"})
		s.want("sample 1.0.0 · 1.0.0")
		d.Suspend(func() {
			d.Say("held")
			_, _ = io.WriteString(s, "Go on?\n")
			s.want("Go on?")
		})
		s.want("Go on?", "held", "sample 1.0.0 · 1.0.0")
	})
}

func TestPlainLines(t *testing.T) {
	var out strings.Builder
	d := New(&out, Options{})
	d.Say("Hello\x1b[2J")
	d.Releases("sample", []string{"1.0.0"})
	for _, done := range []int64{0, 1e6, 2e6, -1, -1} {
		d.Download("sample", "1.0.0", done, 2e6)
	}
	d.Started("1.0.0")
	w := d.Stream("1.0.0")
	for _, chunk := range []string{"\x1b[1mon", "e\r\ntw\xc3", "\xb6\n\u202ethree"} {
		_, _ = io.WriteString(w, chunk)
	}
	_ = w.Close()
	d.Finished("1.0.0")
	d.Verdict("1.0.0", bisect.Untestable, "too\x1b]0;x\a old", time.Second)
	d.Close()
	want := "Hello\nDownloading sample 1.0.0 (2.0 MB)\n[1.0.0] one\n[1.0.0] twö\n[1.0.0] �three\n? 1.0.0    untestable   1.0s  too old\n"
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}

func TestEndlessLineIsNotKept(t *testing.T) {
	var out strings.Builder
	_, _ = io.WriteString(New(&out, Options{}).Stream("a"), strings.Repeat("x", maxLine+1))
	if out.Len() <= maxLine {
		t.Errorf("only %d bytes were passed on", out.Len())
	}
}

func exercise(d *Display, label string) (prompted bool) {
	d.Say(label)
	d.Releases("sample", []string{label})
	d.Started(label)
	d.Download("sample", label, 1, 2)
	w := d.Stream(label)
	_, _ = io.WriteString(w, "output")
	_ = w.Close()
	d.Suspend(func() { prompted = true })
	d.Finished(label)
	d.Verdict(label, bisect.Good, "", 0)
	return prompted
}

func TestNilDisplayStillPrompts(t *testing.T) {
	var d *Display
	defer d.Close()
	if !exercise(d, "a") {
		t.Error("the prompt did not run")
	}
}

func TestConcurrentUseLosesNoLine(t *testing.T) {
	onTerminal(t, 80, func(d *Display, s *screen) {
		var users sync.WaitGroup
		for i := range 50 {
			users.Go(func() { exercise(d, fmt.Sprint(i)) })
		}
		users.Wait()
		d.Close()
		if got, _ := s.shown(); strings.Count(got, "\n")+1 != 150 {
			t.Errorf("want three lines from each user:\n%s", got)
		}
	})
}
