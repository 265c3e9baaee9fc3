package recording

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
)

// Limits of one recording, unpacked. Those of the calls are in package har.
const (
	maxEntries   = 200_000
	maxFiles     = 2 << 30
	maxState     = 1 << 30
	maxManifest  = 16 << 20
	maxLink      = 4096
	maxDirectory = 64 << 20 // the zip's list of entries, which is held in memory
)

// A Recording is an open file whose manifest and list of entries have been checked.
type Recording struct {
	Manifest
	Path string

	file         *os.File
	calls, state *zip.File // state may be nil
	files        []*zip.File
}

// Is reports whether path is meant as a recording.
func Is(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return strings.HasSuffix(path, Extension) && (err != nil || !info.IsDir())
	}
	return strings.HasSuffix(path, Extension) || strings.HasSuffix(path, ".zip") || beginsLikeZip(path)
}

func beginsLikeZip(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 4))
	return string(start) == "PK\x03\x04"
}

// Open checks a recording without unpacking it. Close the result.
func Open(path string) (*Recording, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no recording %s; make one with `tfbisect record`", path)
	} else if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; save the recording to one first", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the recording: %w", err)
	}
	r := &Recording{Path: path}
	if err := r.readFile(file); err != nil {
		_ = file.Close()
		return nil, r.refuse(err)
	}
	return r, nil
}

// Close closes the file.
func (r *Recording) Close() error { return r.file.Close() }

// errNewer needs other advice than a fault in the file.
var errNewer = errors.New("upgrade tfbisect")

func (r *Recording) refuse(cause error) error {
	if errors.Is(cause, errNewer) {
		return fmt.Errorf("cannot use the recording %s: %w", r.Path, cause)
	}
	return fmt.Errorf("cannot use the recording %s: %w. Get a fresh copy, or record it again", r.Path, cause)
}

// limitedReaderAt fails once it has read its share.
type limitedReaderAt struct {
	io.ReaderAt
	left *int64 // nil for no limit
}

var errManyEntries = fmt.Errorf("it has more entries than the limit of %d", maxEntries)

func (r *limitedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	if r.left != nil {
		*r.left -= int64(len(p))
		if *r.left < 0 {
			return 0, errManyEntries
		}
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func (r *Recording) readFile(file *os.File) error {
	r.file = file
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return r.readDirectory(info.Size())
}

func (r *Recording) readDirectory(size int64) error {
	source := &limitedReaderAt{r.file, new(int64(maxDirectory))}
	archive, err := zip.NewReader(source, size)
	source.left = nil
	switch {
	case errors.Is(err, errManyEntries), err == nil && len(archive.File) > maxEntries:
		return errManyEntries
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return fmt.Errorf("it is damaged, or is not a recording (%w)", err)
	}
	// The manifest goes first, as a newer format may have other rules.
	if err := r.readManifest(archive.File); err != nil {
		return err
	}
	return r.sortEntries(archive.File)
}

func (r *Recording) readManifest(entries []*zip.File) error {
	for _, entry := range entries {
		if entry.Name != manifestName {
			continue
		}
		text, err := readAll(entry, maxManifest)
		if err != nil {
			return err
		}
		var head struct {
			Format int `json:"format_version"`
		}
		if err := json.Unmarshal(text, &head); err != nil || head.Format < 1 {
			return errors.New("its manifest is damaged, or is not a recording's")
		} else if head.Format > Format {
			return fmt.Errorf("it has format %d, and this release reads up to %d; %w", head.Format, Format, errNewer)
		}
		if err := json.Unmarshal(text, &r.Manifest); err != nil {
			return fmt.Errorf("its manifest is damaged (%w)", err)
		}
		return r.Check()
	}
	return errors.New("it is a zip with no " + manifestName + ", so not a recording")
}

// readAll relies on the zip reader, which fails on more bytes than an entry declares.
func readAll(entry *zip.File, limit uint64) ([]byte, error) {
	if entry.UncompressedSize64 > limit {
		return nil, fmt.Errorf("%.100q is over the limit of %d bytes", entry.Name, limit)
	}
	var text []byte
	err := withEntry(entry, func(content io.Reader) (err error) {
		text, err = io.ReadAll(content)
		return err
	})
	return text, err
}

func withEntry(entry *zip.File, use func(io.Reader) error) error {
	content, err := entry.Open()
	if err == nil {
		defer func() { _ = content.Close() }()
		err = use(content)
		if err == nil {
			_, err = io.Copy(io.Discard, content) // the checksum comes last
		}
	}
	if err != nil {
		return fmt.Errorf("%.100q cannot be read: %w", entry.Name, err)
	}
	return nil
}

func (r *Recording) sortEntries(entries []*zip.File) error {
	kinds := map[string]fs.FileMode{}
	total := uint64(0)
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name, "/")
		kind := entry.Mode().Type()
		size := entry.UncompressedSize64
		_, twice := kinds[name]
		kinds[name] = kind
		switch {
		case !isInside(name):
			return fmt.Errorf("the entry %.100q leads outside it", entry.Name)
		case twice:
			return fmt.Errorf("it has the entry %.100q twice", name)
		case kind != 0 && kind != fs.ModeDir && (kind != fs.ModeSymlink || !strings.HasPrefix(name, filesDir+"/")):
			return fmt.Errorf("the entry %.100q is not a file or a directory", name)
		case name == callsName && size > har.MaxBytes:
			return fmt.Errorf("its calls are over the limit of %d GiB", har.MaxBytes>>30)
		case name == callsName:
			r.calls = entry
		case name == stateName && size > maxState:
			return fmt.Errorf("its state is over the limit of %d GiB", maxState>>30)
		case name == stateName:
			r.state = entry
		case strings.HasPrefix(name, filesDir+"/"):
			total += min(size, maxFiles+1)
			if total > maxFiles {
				return fmt.Errorf("its files are over the limit of %d GiB", maxFiles>>30)
			}
			r.files = append(r.files, entry)
		}
	}
	if r.calls == nil {
		return errors.New("it has no " + callsName)
	}
	return checkParents(kinds)
}

// checkParents refuses an entry below a link, which could then point anywhere.
func checkParents(kinds map[string]fs.FileMode) error {
	const maxDepth = 255
	for name := range kinds {
		if len(name) > maxLink || strings.Count(name, "/") > maxDepth {
			return fmt.Errorf("the name of the entry %.100q is too long", name)
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if kind, listed := kinds[dir]; listed && kind != fs.ModeDir {
				return fmt.Errorf("the entry %.100q lies below a link or a file, and so may lead outside it", name)
			}
		}
	}
	return nil
}

// ReadCalls hands use the HTTP archive.
func (r *Recording) ReadCalls(use func(io.Reader) error) error {
	if err := withEntry(r.calls, use); err != nil {
		return r.refuse(err)
	}
	return nil
}
