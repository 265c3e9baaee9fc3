// Awsreads lists the reads that AWS's REST services take by POST, from the API models that botocore ships:
//
//	go run ./tools/awsreads BOTOCORE/data >internal/sandbox/traffic/awsposts.txt
package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// A post is an operation of a REST service that is sent by POST.
type post struct{ name, uri string }

type model struct {
	Metadata   struct{ Protocol, SigningName, EndpointPrefix string }
	Operations map[string]struct {
		HTTP struct{ Method, RequestURI string }
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the data directory of an installed botocore")
	}
	files, _ := filepath.Glob(filepath.Join(os.Args[1], "*", "*", "service-2.json.gz"))
	if len(files) == 0 {
		log.Fatalf("%s holds no API models", os.Args[1])
	}
	posts := map[string][]post{} // by the name in a signature, which several services may share
	for _, file := range files {
		m, err := readModel(file)
		if err != nil {
			log.Fatalf("%s: %v", file, err)
		}
		service := m.Metadata.SigningName
		if service == "" {
			service = m.Metadata.EndpointPrefix
		}
		for name, operation := range m.Operations {
			if strings.HasPrefix(m.Metadata.Protocol, "rest-") && operation.HTTP.Method == http.MethodPost {
				posts[service] = append(posts[service], post{name, operation.HTTP.RequestURI})
			}
		}
	}
	var lines []string
	for service, all := range posts {
		for _, p := range reads(all) {
			lines = append(lines, service+" "+p.name+" "+p.uri)
		}
	}
	slices.Sort(lines)
	fmt.Println(strings.Join(slices.Compact(lines), "\n"))
}

func readModel(path string) (m model, err error) {
	file, err := os.Open(path)
	if err != nil {
		return m, err
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return m, err
	}
	err = json.NewDecoder(unzipped).Decode(&m)
	return m, err
}

// reads keeps those that their path alone tells from every write.
func reads(all []post) []post {
	return slices.DeleteFunc(slices.Clone(all), func(p post) bool {
		return strings.ContainsAny(p.uri, "?+") || slices.ContainsFunc(all, func(other post) bool {
			return !traffic.NamesARead(other.name) && overlap(segments(p.uri), segments(other.uri))
		})
	})
}

func segments(uri string) []string {
	path, _, _ := strings.Cut(uri, "?")
	return strings.Split(strings.TrimSuffix(path, "/"), "/")
}

// overlap reports whether some path fits both patterns. Only the second may have a label that spans segments.
func overlap(a, b []string) bool {
	for i := range min(len(a), len(b)) {
		if strings.HasSuffix(b[i], "+}") {
			return true
		}
		if !strings.EqualFold(a[i], b[i]) && !strings.Contains(a[i]+b[i], "{") {
			return false
		}
	}
	return len(a) == len(b)
}
