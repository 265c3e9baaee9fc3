package releasetest

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
)

// routeTofu adds OpenTofu's releases to a site, where tofudl's mirror has them.
func (s *Server) routeTofu(mux *http.ServeMux) {
	if len(s.config.OpenTofu) == 0 {
		return
	}
	platform := cmp.Or(s.config.Platform, runtime.GOOS+"_"+runtime.GOARCH)
	var listed []object
	for v, executable := range s.config.OpenTofu {
		archiveName := fmt.Sprintf("tofu_%s_%s.tar.gz", v, platform)
		sumsName := fmt.Sprintf("tofu_%s_SHA256SUMS", v)
		listed = append(listed, object{"id": v, "files": []string{archiveName, sumsName, sumsName + ".gpgsig"}})
		mux.HandleFunc("GET /v"+v+"/{file}", func(w http.ResponseWriter, r *http.Request) {
			archive, err := tofuArchive(executable)
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			sums := fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(archive), archiveName)
			switch r.PathValue("file") {
			case archiveName:
				_, _ = w.Write(archive)
			case sumsName:
				_, _ = w.Write(sums)
			case sumsName + ".gpgsig":
				s.sign(w, sums)
			default:
				http.NotFound(w, r)
			}
		})
	}
	mux.HandleFunc("GET /api.json", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, object{"versions": listed})
	})
}

// tofuArchive packs an executable behind a licence, as a release has it.
func tofuArchive(executable string) ([]byte, error) {
	content, err := os.ReadFile(executable)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	licenceErr := archive.WriteHeader(&tar.Header{Name: "LICENSE", Mode: 0o644})
	headerErr := archive.WriteHeader(&tar.Header{Name: "tofu", Mode: 0o755, Size: int64(len(content))})
	_, err = archive.Write(content)
	err = errors.Join(licenceErr, headerErr, err, archive.Close(), compressed.Close())
	return packed.Bytes(), err
}
