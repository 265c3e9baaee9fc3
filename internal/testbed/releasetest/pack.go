package releasetest

import (
	"archive/zip"
	"cmp"
	"compress/flate"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const providerPrefix = "terraform-provider-"

// blob is an executable, compressed once on disk for all the zips that hold it.
type blob struct {
	path   string
	header zip.FileHeader
	sha256 []byte
}

// release is one version of a product. Its zip is put together anew for each request.
type release struct {
	product, version string
	label            string // in Downloads
	executable       string // its name in the zip
	os, arch         string
	protocol         string
	blob             *blob
	digest           func() (sum string, size int64)
}

func (s *Server) pack() error {
	s.releases = map[string]map[string]*release{}
	blobs := map[string]*blob{}
	level := flate.NoCompression
	if s.config.Compress {
		level = flate.BestSpeed
	}
	for _, p := range s.config.Products {
		binaries := map[string]string{}
		for _, v := range p.Versions {
			binaries[v] = p.Executable
		}
		maps.Copy(binaries, p.Binaries)
		for v, path := range binaries {
			if blobs[path] == nil {
				b, err := compress(path, s.dir, level)
				if err != nil {
					return err
				}
				blobs[path] = b
			}
			rel := newRelease(p, v, s.config.Platform, blobs[path])
			if s.releases[rel.product] == nil {
				s.releases[rel.product] = map[string]*release{}
			}
			s.releases[rel.product][v] = rel
		}
	}
	return nil
}

func newRelease(p Product, version, platform string, b *blob) *release {
	r := &release{
		product: "terraform", executable: "terraform", version: version,
		label: cmp.Or(p.Type, "terraform") + " " + version, protocol: "5.0", blob: b,
	}
	r.os, r.arch, _ = strings.Cut(cmp.Or(platform, runtime.GOOS+"_"+runtime.GOARCH), "_")
	if p.Type != "" {
		r.product = providerPrefix + p.Type
		r.executable = r.product + "_v" + version
	}
	if runtime.GOOS == "windows" {
		r.executable += ".exe"
	}
	if slices.Contains(p.OtherPlatform, version) {
		r.os = "plan9"
	}
	if slices.Contains(p.OldProtocol, version) {
		r.protocol = "4.0"
	}
	r.digest = sync.OnceValues(func() (string, int64) {
		hash := sha256.New()
		size := new(counter)
		if err := r.writeZip(io.MultiWriter(hash, size)); err != nil {
			panic(err) // the server's own file is gone; net/http fails the request
		}
		return fmt.Sprintf("%x", hash.Sum(nil)), int64(*size)
	})
	return r
}

// Warm computes every zip's checksum now, so that a benchmark does not time the server's work.
func (s *Server) Warm() {
	var all sync.WaitGroup
	for _, releases := range s.releases {
		for _, rel := range releases {
			all.Go(func() { rel.digest() })
		}
	}
	all.Wait()
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func compress(path, dir string, level int) (*blob, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	out, err := os.CreateTemp(dir, "blob")
	if err != nil {
		return nil, err
	}
	crc := crc32.NewIEEE()
	hash := sha256.New()
	packed := new(counter)
	deflate, _ := flate.NewWriter(io.MultiWriter(out, packed), level) // fails only for an unknown level
	size, err := io.Copy(io.MultiWriter(deflate, crc, hash), in)
	if err := errors.Join(err, deflate.Close(), out.Close()); err != nil {
		return nil, err
	}
	header := zip.FileHeader{
		Method: zip.Deflate, CRC32: crc.Sum32(), CompressedSize64: uint64(*packed), UncompressedSize64: uint64(size),
	}
	header.SetMode(0o755)
	return &blob{out.Name(), header, hash.Sum(nil)}, nil
}

func (r *release) writeZip(w io.Writer) error {
	in, err := os.Open(r.blob.path)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	archive := zip.NewWriter(w)
	header := r.blob.header
	header.Name = r.executable
	entry, err := archive.CreateRaw(&header)
	if err != nil {
		return err
	}
	_, err = io.Copy(entry, in)
	return errors.Join(err, archive.Close())
}

// serveZip sends the zip or, if ranges are allowed, the rest of it from the offset that a request names.
func (r *release) serveZip(w http.ResponseWriter, req *http.Request, body io.Writer, ranges bool) {
	_, size := r.digest()
	var from int64
	if ranges {
		w.Header().Set("Accept-Ranges", "bytes")
		_, _ = fmt.Sscanf(req.Header.Get("Range"), "bytes=%d-", &from) // it stays 0 without one
	}
	if from >= size {
		w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
		return
	}
	w.Header().Set("Content-Type", "application/zip")
	w.Header().Set("Content-Length", strconv.FormatInt(size-from, 10))
	if from > 0 {
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, size-1, size))
		w.WriteHeader(http.StatusPartialContent)
	}
	_ = r.writeZip(&skipper{body, from}) // the client sees a short body
}

// skipper drops the first bytes that are written to it.
type skipper struct {
	io.Writer
	skip int64
}

func (s *skipper) Write(p []byte) (int, error) {
	dropped := int(min(s.skip, int64(len(p))))
	s.skip -= int64(dropped)
	if dropped == len(p) {
		return dropped, nil
	}
	n, err := s.Writer.Write(p[dropped:])
	return dropped + n, err
}

func (r *release) path(file string) string { return "/" + r.product + "/" + r.version + "/" + file }
func (r *release) sumsName() string        { return r.product + "_" + r.version + "_SHA256SUMS" }
func (r *release) sums() []byte            { return []byte(r.sum() + "  " + r.zipName() + "\n") }

func (r *release) zipName() string {
	return fmt.Sprintf("%s_%s_%s_%s.zip", r.product, r.version, r.os, r.arch)
}

func (r *release) sum() string {
	sum, _ := r.digest()
	return sum
}

// h1 is the hash of the zip's contents, as lock files and mirrors give it.
func (r *release) h1() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x  %s\n", r.blob.sha256, r.executable))
	return "h1:" + base64.StdEncoding.EncodeToString(sum[:])
}
