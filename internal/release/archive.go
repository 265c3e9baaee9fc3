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
	"github.com/rogpeppe/go-internal/robustio"

	"github.com/tfbisect/tfbisect/internal/httpclient"
)

const (
	maxDownload     = 2e9
	maxUnpacked     = 4e9
	maxFiles        = 10000
	downloadTimeout = 2 * time.Hour
	progressStep    = 256 << 10
)

// archive downloads a zip, verifies it and unpacks it into job.dir.
func (f *fetcher) archive(ctx context.Context, u *url.URL, job job, verify verifier) error {
	// Inside the folder being filled, the zip is swept with it if the process is killed.
	file, err := os.CreateTemp(job.dir, ".download-*")
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), robustio.RemoveAll(file.Name()) }()
	// Most downloads need no login, so a netrc file that cannot be read matters only if this one is denied.
	withLogin, netrcErr := withNetrc(u)
	request := httpclient.Request{URL: withLogin, Limit: maxDownload, Timeout: downloadTimeout}
	err = f.Get(ctx, request, func(body io.Reader, resp *http.Response) error {
		sum, err := save(file, body, func(done int64) { job.progress(done, max(resp.ContentLength, 0)) })
		if err != nil {
			return err
		}
		return verify(file.Name(), sum)
	})
	switch cause := httpclient.CauseOf(err); {
	case err == nil:
		return unzip(ctx, file.Name(), job.dir)
	case cause == httpclient.NotFound:
		return gone(u)
	case cause == httpclient.Damaged:
		return unverifiedf("checksum mismatch in %s: %v; the file is damaged or was altered, "+
			"so tell whoever runs the source", display(u), err)
	case cause == httpclient.Denied && netrcErr != nil:
		return fmt.Errorf("%s: %w; correct your netrc file, which could not be used: %w", display(u), err, netrcErr)
	case cause == httpclient.Denied:
		return fmt.Errorf("%s: %w; if it needs a login, give one for %s in your netrc file", display(u), err, u.Host)
	}
	return withAdvice(err, u)
}

// save replaces the content of file with body, and returns its SHA-256 in hex.
func save(file *os.File, body io.Reader, progress func(done int64)) (string, error) {
	if err := file.Truncate(0); err != nil {
		return "", err
	}
	hash, out := sha256.New(), io.NewOffsetWriter(file, 0)
	for done := int64(0); ; {
		progress(done)
		n, err := io.Copy(io.MultiWriter(out, hash), io.LimitReader(body, progressStep))
		if err != nil || n == 0 {
			return hex.EncodeToString(hash.Sum(nil)), err
		}
		done += n
	}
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
	// A file that exists already was in the zip twice.
	diskFault := is[*fs.PathError](err) && !errors.Is(err, fs.ErrExist)
	if err == nil || diskFault || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return noBuild(fmt.Sprintf("its zip cannot be used: %v; get a sound copy", err))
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

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }
