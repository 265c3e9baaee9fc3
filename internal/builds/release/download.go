package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/tfbisect/tfbisect/internal/util/httpclient"
)

const (
	maxDownload     = 2e9
	downloadTimeout = 2 * time.Hour
	progressStep    = 256 << 10
)

// archive downloads a zip, verifies it and unpacks it into job.dir. verify is nil if the source gives no checksum.
func (f *fetcher) archive(ctx context.Context, u *url.URL, job job, verify verifier) error {
	return f.unpacked(ctx, u, job, verify, unzip)
}

// An unpacker puts the files of an archive in a directory.
type unpacker func(ctx context.Context, archive, dir string) error

// unpacked is archive for any format.
func (f *fetcher) unpacked(ctx context.Context, u *url.URL, job job, verify verifier, unpack unpacker) error {
	file, err := os.OpenFile(job.partial, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	d := &download{job: job, file: file, verify: verify}
	// Most downloads need no login, so a netrc file that cannot be read matters only if this one is denied.
	withLogin, netrcErr := withNetrc(u)
	err = job.onLink(ctx, func(ctx context.Context) error { return d.get(ctx, f.Client, withLogin) })
	if err == nil {
		err = unpack(ctx, job.partial, job.dir)
	}
	worthKeeping := err != nil && (ctx.Err() != nil || isOutOfReach(err)) && d.size() > 0
	_ = file.Close()
	if !worthKeeping {
		_ = robustio.RemoveAll(job.partial)
	}

	switch cause := httpclient.CauseOf(err); {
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

// download is a zip on its way into a file, which may hold its beginning already.
type download struct {
	job    job
	file   *os.File
	verify verifier
}

func (d *download) size() int64 {
	info, err := d.file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// resumeAt leaves a byte to ask for even if the file is whole, as an empty range is an error.
func (d *download) resumeAt() int64 { return max(0, d.size()-1) }

// get completes and verifies the file.
func (d *download) get(ctx context.Context, client *httpclient.Client, u *url.URL) error {
	request := httpclient.Request{URL: u, Limit: maxDownload, Timeout: downloadTimeout, ResumeAt: d.resumeAt}
	return client.Get(ctx, request, func(body io.Reader, resp *http.Response) error {
		resumed := resp.StatusCode == http.StatusPartialContent
		from := int64(0)
		if resumed {
			from = d.resumeAt()
		}
		if resumed || resp.Header.Get("Accept-Ranges") == "bytes" {
			d.job.canResume()
		}
		sum, err := d.save(from, body, resp.ContentLength)
		if err != nil {
			return err
		}
		d.job.gotZip(sum)
		err = d.check(ctx, sum, resumed)
		if httpclient.CauseOf(err) != httpclient.Damaged {
			return err
		}
		if err := d.file.Truncate(0); err != nil {
			return err
		}
		if resumed { // the part from before may be at fault, so this says nothing of the release
			return errors.New("the parts of the download do not fit together")
		}
		return err
	})
}

// check verifies the whole file. Without a checksum, the zip's own CRCs must show that its parts belong together.
func (d *download) check(ctx context.Context, sum string, resumed bool) error {
	switch {
	case d.verify != nil:
		return d.verify(d.file.Name(), sum)
	case resumed:
		_, err := contentHash(ctx, d.file.Name())
		return err
	}
	return nil
}

// save puts body, of a length that may be -1, into the file at an offset. It returns the file's SHA-256 in hex.
func (d *download) save(from int64, body io.Reader, length int64) (string, error) {
	if err := d.file.Truncate(from); err != nil {
		return "", err
	}
	hash := sha256.New()
	out := io.NewOffsetWriter(d.file, from)
	if _, err := io.Copy(hash, io.NewSectionReader(d.file, 0, from)); err != nil {
		return "", err
	}
	var total int64
	if length >= 0 {
		total = from + length
	}
	for done := from; ; {
		d.job.progress(done, total)
		n, err := io.Copy(io.MultiWriter(out, hash), io.LimitReader(body, progressStep))
		if err != nil || n == 0 {
			return hex.EncodeToString(hash.Sum(nil)), err
		}
		done += n
	}
}
