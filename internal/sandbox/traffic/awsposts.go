package traffic

import (
	_ "embed"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// awsPosts has a line for each read that one of AWS's REST services takes by POST: the service, the operation and
// its path. A request does not carry the operation's name. tools/awsreads makes the file from botocore's API models.
//
//go:embed awsposts.txt
var awsPosts string

type postedRead struct {
	operation string
	path      []string // a segment in braces stands for any
}

var postedReads = sync.OnceValue(func() map[string][]postedRead {
	byService := map[string][]postedRead{}
	for line := range strings.Lines(awsPosts) {
		words := strings.Fields(line)
		byService[words[0]] = append(byService[words[0]], postedRead{words[1], strings.Split(words[2], "/")})
	}
	return byService
})

// restRead names the operation if the request is a read by POST of one of AWS's REST services.
func (r Request) restRead() string {
	service := r.Signature().Service
	// At S3 any path may be an object's key.
	if r.Method != http.MethodPost || service == "" || service == "s3" || r.runsUsersCode() {
		return ""
	}
	fits := func(pattern, segment string) bool {
		return pattern == segment || strings.HasPrefix(pattern, "{") && strings.Trim(segment, ".") != ""
	}
	path := strings.Split(r.URL.EscapedPath(), "/")
	for _, read := range postedReads()[service] {
		if slices.EqualFunc(read.path, path, fits) {
			return read.operation
		}
	}
	return ""
}

// issuing matches the operations that hand out a way in, for which a service may make a session, a user or a file.
var issuing = lazyregexp.New(`(Token(For\w+)?|Credentials|AccessDetails|Url|URL|Media)$`)

// isSafeRESTPost is stricter than restRead. An older API that shares the service's name may go by the body instead.
func isSafeRESTPost(r Request) bool {
	operation := r.restRead()
	plain := len(r.Body) == 0 || r.mediaType() == "application/json" || r.mediaType() == "application/xml"
	return isReadName(operation) && !issuing.MatchString(operation) &&
		plain && !strings.Contains(string(r.Body), "Action=")
}
