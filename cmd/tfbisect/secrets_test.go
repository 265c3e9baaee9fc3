package main

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestCredentialsAreMaskedByNameAndShape(t *testing.T) {
	config := fault("1.6.0", `mode = "panic"`, `from = "1.0.0"`, `message = join(" ", ["begin",
		"$OVH_CONSUMER_KEY $GITHUB_APP_PEM_FILE s3cret-url s3cret-bearer", local.decoded.pin,
		"ghp_${join("", [for i in range(6) : "s3cret"])}", "$AWS_REGION end"])`)
	config["more.tf"] = `provider "sample" { endpoint = "http://me:s3cret-url@127.0.0.1:1" }
		variable "encoded" { sensitive = true }
		locals {
		  headers = { Authorization = "Bearer s3cret-bearer" }
		  decoded = jsondecode(base64decode(var.encoded))
		}`
	l := newLab(t, config)
	l.env = append(l.env, "OVH_CONSUMER_KEY=s3cret-ovh", "GITHUB_APP_PEM_FILE=s3cret-pem", "AWS_REGION=eu-west-1",
		"TF_VAR_encoded="+base64.StdEncoding.EncodeToString([]byte(`{"pin":"4711"}`)))
	p := l.run("--versions", "=1.6.0", "--verbose").exits(0)
	want := "panic: begin " + strings.Repeat("[redacted] ", 6) + "eu-west-1 end"
	if got := p.report().Failure.Message; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if all := p.stdout.String() + p.stderr.String(); strings.Contains(all, "s3cret") {
		t.Errorf("a credential shows in:\n%s", all)
	}
}

func TestOrdinarySettingsAreNotMasked(t *testing.T) {
	const message = "a name is required, NONE of 1024 bytes in 3600s, "
	config := fault("1.6.0", `mode = "panic"`, `from = "1.0.0"`, `message = "`+message+`sesame"`)
	config["more.tf"] = `locals {
		  options = { http_tokens = "required", authorization = "NONE", max_tokens = 1024, password = "sesame" }
		}`
	l := newLab(t, config)
	l.env = append(l.env, "TOKEN_RENEWAL=3600s")
	got := l.run("--versions", "=1.6.0").exits(0).report().Failure.Message
	if want := "panic: " + message + "[redacted]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
