package release

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	maxDownload     = 2e9
	maxUnpacked     = 4e9
	maxFiles        = 10000
	downloadTimeout = 2 * time.Hour
	progressStep    = 256 << 10
)

// verifier checks a downloaded zip, given its path and its SHA-256 in hex.
type verifier func(path, sum string) error

func hasSum(want string) verifier {
	return func(_, sum string) error {
		if !strings.EqualFold(sum, want) {
			return fmt.Errorf("%w: expected %q, got %q", errChecksum, want, sum)
		}
		return nil
	}
}

// archive downloads a zip, verifies it and unpacks it into job.dir.
func (f *fetcher) archive(ctx context.Context, u *url.URL, job job, verify verifier) error {
	// Inside the folder being filled, the zip is swept with it if the process is killed.
	file, err := os.CreateTemp(job.dir, ".download-*")
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	err = f.get(ctx, request{u, "", maxDownload, downloadTimeout, func(body io.Reader, resp *http.Response) error {
		if err := file.Truncate(0); err != nil {
			return err
		}
		hash, out := sha256.New(), io.NewOffsetWriter(file, 0)
		for done := int64(0); ; {
			job.progress(done, max(resp.ContentLength, 0))
			n, err := io.Copy(io.MultiWriter(out, hash), io.LimitReader(body, progressStep))
			if err != nil {
				return err
			}
			if n == 0 {
				return verify(file.Name(), hex.EncodeToString(hash.Sum(nil)))
			}
			done += n
		}
	}})
	if isNotFound(err) {
		return noBuild("its download is gone from " + display(u))
	} else if err != nil {
		return err
	}
	return unzip(ctx, file.Name(), job.dir)
}

// openZip opens a zip if all its entries are safe to unpack. The sizes that it
// declares can be trusted, as archive/zip stops an entry that outgrows its own.
func openZip(path string) (*zip.ReadCloser, error) {
	z, err := zip.OpenReader(path)
	if err != nil {
		return nil, badPackage(err)
	}
	if err := checkEntries(z.File); err != nil {
		_ = z.Close()
		return nil, badPackage(err)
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
			return fmt.Errorf("its entry %q leads out of its folder", f.Name)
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
	if err == nil || is[*fs.PathError](err) || errors.Is(err, context.Canceled) {
		return err
	}
	return refusal(fmt.Sprintf("the zip cannot be used: %v; get a sound copy, or leave the release out with --versions", err))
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
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|mode&0o100)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, readFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return in.Read(p)
	}))
	return errors.Join(err, out.Close())
}

// signedSum looks a file up in the text of a SHA256SUMS file.
func signedSum(sums []byte, filename string) (string, error) {
	for line := range strings.Lines(string(sums)) {
		if f := strings.Fields(line); len(f) == 2 && strings.TrimPrefix(f[1], "*") == filename {
			return f[0], nil
		}
	}
	return "", fmt.Errorf("the release's checksums do not cover %q; tell whoever publishes it", filename)
}
