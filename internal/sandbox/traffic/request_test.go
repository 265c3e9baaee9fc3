package traffic

import (
	"net/http"
	"net/url"
	"testing"
)

func TestARequestsNameHasItsPartOfABucketAndNoOtherQuery(t *testing.T) {
	for _, c := range []struct{ service, query, want string }{
		{"s3", "tagging=", "GET api.test/b (tagging)"},
		{"s3", "object-lock&x-id=A", "GET api.test/b (object-lock)"},
		{"s3", "token=secret", "GET api.test/b"},
		{"s3", "", "GET api.test/b"},
		{"execute-api", "sesame", "GET api.test/b"},
	} {
		signature := "AWS4-HMAC-SHA256 Credential=K/20260101/eu-west-1/" + c.service + "/aws4_request"
		r := Request{
			Method: http.MethodGet, Header: http.Header{"Authorization": {signature}},
			URL: &url.URL{Scheme: "https", Host: "api.test", Path: "/b", RawQuery: c.query},
		}
		if got := r.String(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
