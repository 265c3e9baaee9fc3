package workspace

import (
	"fmt"
	"strings"
	"testing"
)

func TestLooksSecret(t *testing.T) {
	for _, name := range strings.Fields("password PGPASSWORD db_pass AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID apiKey private_key_pem TF_TOKEN_app_terraform_io conn_str GOOGLE_CREDENTIALS MYSQL_PWD") {
		same(t, name, LooksSecret(name), true)
	}
	for _, name := range append(strings.Fields("name key PWD OLDPWD PATH bypass secret_name secretName token_url kms_key_id public_key author SSH_AUTH_SOCK"), "") {
		same(t, name, LooksSecret(name), false)
	}
}

func TestSecrets(t *testing.T) {
	t.Setenv("TF_VAR_hidden", `{a = ["s-env"]}`)
	dir := folder(t, files{
		"main.tf": `variable "hidden" {
			  type      = any
			  sensitive = true
			  default   = "s-default"
			}
			variable "db" { default = { host = "plain", password = "s-nested" } }
			variable "plain" { default = "s-passed-down" }
			variable "api_token" {}
			terraform {
			  backend "pg" { address = "postgres://me:s-url@host/db" }
			}
			provider "a" {
			  region = "plain"
			  login { client_secret = "s-provider" }
			  headers = { Authorization = "s-header", Other = a_b.c.id }
			}
			locals { x = sensitive("s-call") }
			module "m" {
			  source = "./m"
			  input  = var.plain
			}`,
		"m/main.tf.json":               `{"variable": {"input": {"sensitive": true}}, "provider": {"a": {"token": "s-json"}}}`,
		"terraform.tfvars":             `hidden = "s-tfvars"`,
		".terraform/terraform.tfstate": `{"backend":{"type":"pg","config":{"conn_str":"s-saved"}}}`,
	})
	s := snapshot(t, Options{Dir: dir, Vars: []Var{{Assignment: "api_token=s-flag"}}}, pulled(`{"version":4,
		"outputs":{"a":{"value":{"k":["s-output"]},"sensitive":true},"b":{"value":"plain"}},
		"resources":[{"instances":[{
		  "attributes":{"id":"plain","password":"s-attribute","secret":[{"name":"plain"}],"rule":[{"x":"plain"},{"x":"s-path"}],
		    "any":{"value":{"k":"s-dynamic"},"type":["object",{"k":"string"}]},"cert":[{"body":"only the schema knows"}]},
		  "sensitive_attributes":[[{"type":"get_attr","value":"any"}],
		    [{"type":"get_attr","value":"rule"},{"type":"index","value":{"value":1,"type":"number"}},{"type":"get_attr","value":"x"}]]
		}],"mode":"data","type":"a_b","name":"c","provider":"provider[\"registry.terraform.io/hashicorp/a\"]"}]}`))
	same(t, "secrets", s.Secrets(), strings.Fields(`s-attribute s-call s-default s-dynamic s-env s-flag s-header s-json s-nested
		s-output s-passed-down s-path s-provider s-saved s-tfvars s-url`))
	values := s.StateValues(func(v string) bool { return strings.Contains(v, "schema") })
	same(t, "state values", fmt.Sprint(values), "[{registry.terraform.io/hashicorp/a true a_b [cert body] only the schema knows}]")
}
