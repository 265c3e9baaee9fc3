package lab

import (
	"io"
	"sync"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A heldLog passes on a run's lines up to the first that a provider may have written, or that may hold a secret
// which is not known. It holds the rest until the whole result has been searched for secrets.
type heldLog struct {
	to io.Writer
	// catchUp learns the secrets that the run has met so far, and reports whether that was all of them.
	catchUp func() bool

	mu      sync.Mutex
	holding bool
	held    []byte
}

// providersLine begins a diagnostic or a crash.
var providersLine = lazyregexp.New(`(?:Error|Warning): (?:\x1b\[\d+m)*(.*)|Stack trace from|panic: |CRASH`)

// Write takes one line.
func (l *heldLog) Write(line []byte) (int, error) {
	const most = 16 << 20
	l.mu.Lock()
	defer l.mu.Unlock()
	if m := providersLine.FindSubmatch(line); m != nil && !ownWarning.Match(m[1]) {
		l.holding = true
	}
	l.holding = l.holding || !l.catchUp()
	if !l.holding {
		return l.to.Write(line)
	}
	if len(l.held) < most {
		l.held = append(l.held, line...)
	}
	return len(line), nil
}

func (l *heldLog) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.to.Write(l.held) // a broken display changes no verdict
}
