package traffic

import (
	"encoding/json"
	"encoding/xml"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	// refusedStatus has no meaning for any API, so no client retries it or takes it for "not found".
	refusedStatus = http.StatusTeapot
	// refusedCode is the error code of a refusal.
	refusedCode = "TfbisectRefused"
)

// Activity says how a provider is getting on with whatever answers it. A time is zero until it has come.
type Activity struct {
	Progress time.Time // the latest reply that it had not had before
	Refused  time.Time // the latest refusal
	Stuck    time.Time // when it was first seen to retry what is refused
}

// Refuse answers r with an error that AWS's, Azure's and Google's clients all show as it is.
func Refuse(w http.ResponseWriter, r Request, reason string) {
	writeError(w, r, refusedCode, "tfbisect refused "+r.String()+": "+reason)
}

func writeError(w http.ResponseWriter, r Request, code, message string) {
	w.Header().Set("X-Amzn-Errortype", code)
	contentType := "application/json"
	body := jsonError(code, message)
	if service := r.Signature().Service; service == "ec2" || strings.HasPrefix(service, "s3") ||
		service == "route53" || service == "cloudfront" || service != "" && r.IsForm() {
		contentType = "text/xml"
		body = xmlError(service, code, message)
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(refusedStatus)
	_, _ = w.Write(body)
}

// ChildConnection names a refused connection that was not the provider's own.
const ChildConnection = "a connection by a program that the provider started"

// KindOfRefused is Request.Kind for a request of which only the name is left, as Request.String gives it.
// The programs that a provider starts are taken for credential tools, and whatever else has no such name for a write.
func KindOfRefused(name string) Kind {
	method, rest, _ := strings.Cut(name, " ")
	target, operation, _ := strings.Cut(strings.TrimSuffix(rest, ")"), " (")
	host, path, _ := strings.Cut(target, "/")
	switch {
	case name == ChildConnection, slices.Contains(stsLogins, operation):
		return Login
	case NamesARead(operation):
		return Read
	case operation != "":
		return Write
	}
	return Request{Method: method, URL: &url.URL{Scheme: "https", Host: host, Path: "/" + path}}.Kind()
}

func jsonError(code, message string) []byte {
	type detail struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	body, _ := json.Marshal(struct {
		Type    string `json:"__type"`
		Message string `json:"message"`
		Error   detail `json:"error"`
	}{code, message, detail{code, message}})
	return body
}

func xmlError(service, code, message string) []byte {
	var text strings.Builder
	_ = xml.EscapeText(&text, []byte(message))
	body := "<Error><Code>" + code + "</Code><Message>" + text.String() + "</Message></Error>"
	switch {
	case service == "ec2":
		body = "<Response><Errors>" + body + "</Errors></Response>"
	case !strings.HasPrefix(service, "s3"):
		body = "<ErrorResponse>" + body + "</ErrorResponse>"
	}
	return []byte(body)
}
