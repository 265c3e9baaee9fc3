package release

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

const (
	maxUnpacked = 4e9
	maxFiles    = 10000
)

// openZip opens a zip if all its entries are safe to unpack. The sizes that it
// declares can be trusted, as archive/zip stops an entry that outgrows its own.
func openZip(path string) (*zip.ReadCloser, error) {
	z, err := zip.OpenReader(path)
	if err != nil {
		return nil, badPackage(err)
	}
	if err := checkEntries(z.File); err != nil {
		_ = z.Close()
		return nil, noBuild("its zip cannot be used: " + err.Error())
	}
	return z, nil
}

func checkEntries(files []*zip.File) error {
	if len(files) > maxFiles {
		return fmt.Errorf("it holds more than the limit of %d files", maxFiles)
	}
	room := uint64(maxUnpacked)
	for _, f := range files {
		switch {
		case !filepath.IsLocal(f.Name) || strings.Contains(f.Name, `..\`):
			return fmt.Errorf("its entry %q leads out of its directory", f.Name)
		case !f.Mode().IsRegular() && !f.Mode().IsDir():
			return fmt.Errorf("its entry %q is a link or a special file", f.Name)
		case f.UncompressedSize64 > room:
			return fmt.Errorf("it unpacks to more than the limit of %s", humanize.Bytes(maxUnpacked))
		}
		room -= f.UncompressedSize64
	}
	return nil
}

// badPackage blames the zip for err, unless the disk or a cancellation is the cause.
func badPackage(err error) error {
	// A file that exists already was in the zip twice.
	diskFault := is[*fs.PathError](err) && !errors.Is(err, fs.ErrExist)
	if err == nil || diskFault || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return unavailable("its zip cannot be used: " + err.Error())
}

func unzip(ctx context.Context, path, dir string) error {
	z, err := openZip(path)
	if err != nil {
		return err
	}
	defer func() { _ = z.Close() }()
	for _, f := range z.File {
		if f.Mode().IsDir() {
			continue
		}
		if err := copyOut(ctx, filepath.Join(dir, f.Name), f.Mode(), f.Open); err != nil {
			return badPackage(err)
		}
	}
	return nil
}

// copyOut streams a new owner-only file to path, keeping the execute bit of mode.
func copyOut(ctx context.Context, path string, mode fs.FileMode, open func() (io.ReadCloser, error)) error {
	in, err := open()
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return disk.Create(path, 0o600|mode&0o100, readFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return in.Read(p)
	}))
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }
