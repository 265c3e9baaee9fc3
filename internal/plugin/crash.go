package plugin

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// maxTrace is ample, as the goroutine that panicked is printed first.
const maxTrace = 256 << 10

var crashStarts = [][]byte{[]byte("panic: "), []byte("fatal error: ")}

// Crash is what a provider wrote to stderr from its panic line on.
type Crash struct {
	Plugin string // the executable's file name
	Trace  string
}

// Crashes returns the traces kept in dir, oldest first. While a provider runs,
// its trace may still be growing.
func Crashes(dir string) []Crash {
	var crashes []Crash
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		trace, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		if _, plugin, ok := strings.Cut(entry.Name(), "-"); ok && len(trace) > 0 {
			crashes = append(crashes, Crash{Plugin: plugin, Trace: string(trace)})
		}
	}
	return crashes
}

// KeepCrash returns a provider's stderr. It saves in dir what follows the first
// panic line, which Terraform shortens and OpenTofu drops.
func KeepCrash(dir, executable string) io.Writer {
	return &crashKeeper{dir: dir, plugin: filepath.Base(executable)}
}

type crashKeeper struct {
	dir, plugin string

	head []byte // the start of the current line, which may come in pieces
	file *os.File
	kept int
}

func (k *crashKeeper) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if k.file != nil {
			k.keep(line)
			continue
		}
		const headSize = 16
		earlier := len(k.head)
		k.head = append(k.head, line[:min(len(line), headSize-earlier)]...)
		if bytes.HasPrefix(k.head, crashStarts[0]) || bytes.HasPrefix(k.head, crashStarts[1]) {
			k.file, _ = os.Create(filepath.Join(k.dir, fmt.Sprintf("%d-%s", time.Now().UnixNano(), k.plugin)))
			k.keep(k.head[:earlier])
			k.keep(line)
		}
		if line[len(line)-1] == '\n' {
			k.head = k.head[:0]
		}
	}
	return len(p), nil
}

// keep ignores a full disk: the trace still goes to Terraform.
func (k *crashKeeper) keep(p []byte) {
	if p = p[:min(len(p), maxTrace-k.kept)]; len(p) > 0 && k.file != nil {
		k.kept += len(p)
		_, _ = k.file.Write(p)
	}
}
