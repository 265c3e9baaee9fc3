package workspace

import (
	"fmt"
	"path/filepath"
	"slices"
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
	dir := directory(t, files{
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

func TestOrdinarySettingsAreNoSecrets(t *testing.T) {
	dir := directory(t, files{"main.tf": `
		variable "max_tokens" { default = 1024 }
		variable "token_ttl" {
		  default     = "3600s"
		  description = "Such as postgres://user:example@host"
		}
		variable "password" { default = "plain" }
		variable "http_tokens" {
		  default   = "marked"
		  sensitive = true
		}
		resource "a_b" "c" {
		  authorization = "NONE"
		  metadata_options { http_tokens = "required" }
		  private_key = "~/.ssh/id_rsa"
		  secret { default_permissions = "0644" }
		  limits = { max_tokens = sensitive(2048), parts = split(",", "one,two") }
		}`,
		"terraform.tfstate": `{"version":4,"outputs":{"token_validity_hours":{"value":24}},"resources":[{"instances":[{
		  "attributes":{"authorization":"AWS_IAM","metadata_options":[{"http_tokens":"optional"}],"password_length":16,
		    "credentials":[{"username":"admin"}],"max_tokens":4096,"passwords":{"ann":"word"}},
		  "sensitive_attributes":[[{"type":"get_attr","value":"max_tokens"}]]
		}],"mode":"managed","type":"a_b","name":"c","provider":"provider[\"registry.terraform.io/hashicorp/a\"]"}]}`,
	})
	same(t, "secrets", snapshot(t, Options{Dir: dir}, Tools{}).Secrets(), strings.Fields("2048 4096 marked plain word"))
}

func TestCredentialsInsideOrdinaryValues(t *testing.T) {
	dir := directory(t, files{
		"main.tf": `variable "word" { default = "s-interpolated" }
			variable "broker" {}
			provider "a" { endpoint = "http://me:s-provider@127.0.0.1:1" }
			resource "a_b" "c" {
			  url   = "mysql://me:${var.word}@${a_b.d.host}/db"
			  other = "mysql://me:${a_b.d.password}@host/db"
			  env   = [{ name = "DB_PASSWORD", value = "s-pair" }, { name = "REGION", value = "eu-west-1" }]
			  set {
			    name  = "auth.rootPassword"
			    value = "s-block-pair"
			  }
			  script = <<-END
			    export API_TOKEN=s-script
			  END
			}`,
		"more.tf.json":     `{"locals": {"mirror": ["https://me:s-json@host"]}}`,
		"terraform.tfvars": `broker = { hosts = ["amqp://me:s-variable@host"] }`,
		"terraform.tfstate": `{"version":4,"resources":[{"instances":[{"attributes":{
		  "link":"https://host/blob?sp=r&sig=s-signature","body":"{\"db\":{\"password\":\"s-document\"}}",
		  "env":[{"name":"API_KEY","value":"s-state-pair"}],"source":"https://me:s-state@host"}
		}],"mode":"managed","type":"a_b","name":"c","provider":"provider[\"registry.terraform.io/hashicorp/a\"]"}]}`,
	})
	same(t, "secrets", snapshot(t, Options{Dir: dir}, Tools{}).Secrets(), strings.Fields(`s-block-pair s-document
		s-interpolated s-json s-pair s-provider s-script s-signature s-state s-state-pair s-variable`))
}

func TestWhatIsMadeFromASensitiveVariableIsSecret(t *testing.T) {
	for _, c := range []struct{ given, expression, want string }{
		{"d29yZA==", "base64decode(local.passed)", "word"},
		{`{"pin":4711}`, "jsondecode(var.it).pin", "4711"},
		{"eyJhIjpbIndvcmQiXX0=", `try(jsondecode(base64decode(trimspace(var.it)))["a"], null)`, "word"},
		{"a: word", "yamldecode(nonsensitive(var.it))", "word"},
		{"left|right", `split("|", var.it)[1]`, "right"},
		{"word", `"it is ${upper(var.it)}"`, "WORD"},
		{"password", "substr(var.it, 4, 4)", "word"},
		{"word", "md5(var.it)", "c47d187067c6cf953245f128b5fde62a"},
		{"word", "sha1(var.it)", "3cbcd90adc4b192a87a625850b7f231caddf0eb3"},
		{"word", "sha256(base64encode(var.it))", "fdabeb90507be565fd2e373a5df56a633561d335ea13c7ede1560eec89504eeb"},
		{"word", "base64sha256(var.it)", "mMHrTuk0dnQ3Y4ePy5aiX7yaF1B01kAEd57LUkL2ReY="},
	} {
		dir := directory(t, files{
			"main.tf": `variable "given" { sensitive = true }
				module "m" {
				  source = "./m"
				  it     = var.given
				}`,
			"m/main.tf": `variable "it" {}
				locals { passed = var.it }
				output "o" { value = ` + c.expression + ` }`,
		})
		got := snapshot(t, Options{Dir: dir, Vars: []Var{{Assignment: "given=" + c.given}}}, Tools{}).Secrets()
		if !slices.Contains(got, c.want) {
			t.Errorf("%s: %q lacks %q", c.expression, got, c.want)
		}
	}
}

func TestSecretsThatAreReadFromFiles(t *testing.T) {
	dir := directory(t, files{
		"main.tf": `provider "a" {
			  token  = trimspace(file("${path.module}/token"))
			  region = file("region")
			  secret = file("missing")
			}
			module "m" { source = "./m" }`,
		"token": "s-file\n", "region": "plain",
		"m/main.tf": `locals { db = yamldecode(file("${path.module}/db.yaml")) }`,
		"m/db.yaml": "user: plain\npassword: s-yaml\n",
	})
	same(t, "secrets", snapshot(t, Options{Dir: dir}, Tools{}).Secrets(), strings.Fields("s-file s-yaml"))

	// What is masked in a report would tell a stranger what the file holds.
	top := directory(t, files{"token": "s-outside", "in/main.tf": `provider "a" { token = file("../token") }`})
	in := filepath.Join(top, "in")
	same(t, "sealed", len(snapshot(t, Options{Dir: in, Seal: &Seal{Top: in}}, Tools{}).Secrets()), 0)
}

func TestArgumentValues(t *testing.T) {
	dir := directory(t, files{
		"main.tf": `variable "v" { default = "two" }
			provider "a" { x = "one" }
			resource "a_b" "c" {
			  rule { y = var.v }
			  z = a_b.d.id
			}`,
		"more.tf.json": `{"data": {"a_b": {"d": {"x": "three"}}}}`,
	})
	var got []string
	for _, v := range snapshot(t, Options{Dir: dir}, Tools{}).ArgumentValues() {
		got = append(got, fmt.Sprintf("%v %s %v %s", v.Data, v.Type, v.Path, v.Value))
	}
	same(t, "values", got, []string{"false  [x] one", "false a_b [rule y] two", "true a_b [x] three"})
}
