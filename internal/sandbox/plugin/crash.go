package plugin

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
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
	parent, base := filepath.Split(dir)
	file, err := openKept(parent, base)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	const most = 64
	names, _ := file.Readdirnames(most)
	slices.Sort(names)
	for _, name := range names {
		trace := ReadKept(parent, filepath.Join(base, name))
		if _, plugin, ok := strings.Cut(name, "-"); ok && trace != "" {
			crashes = append(crashes, Crash{Plugin: plugin, Trace: trace})
		}
	}
	return crashes
}

// ReadKept returns the start of a file in a directory that confined code can write to, or "".
// It follows no link out of dir, and does not wait for a pipe.
func ReadKept(dir, name string) string {
	file, err := openKept(dir, name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, maxTrace))
	return string(text)
}

func openKept(dir, name string) (*os.File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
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
	p = p[:min(len(p), maxTrace-k.kept)]
	if len(p) > 0 && k.file != nil {
		k.kept += len(p)
		_, _ = k.file.Write(p)
	}
}
