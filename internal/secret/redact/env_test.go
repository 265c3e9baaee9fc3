package redact

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
)

func looksSecret(name string) bool { return credential.HintOf(name) >= credential.Likely }

func maskedWithEnv(text string, environ ...string) string {
	m := New()
	m.AddEnv(environ, looksSecret)
	return strings.ReplaceAll(m.Mask(text), marker, "#")
}

func TestProvidersCredentialVariablesAreMasked(t *testing.T) {
	for provider, names := range map[string]string{
		"alicloud": "ALIBABA_CLOUD_ACCESS_KEY_ID ALIBABA_CLOUD_ACCESS_KEY_SECRET ALIBABA_CLOUD_SECURITY_TOKEN",
		"aws": `AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_SECURITY_TOKEN
			AWS_CONTAINER_AUTHORIZATION_TOKEN`,
		"azurerm": `ARM_CLIENT_SECRET ARM_CLIENT_CERTIFICATE ARM_CLIENT_CERTIFICATE_PASSWORD ARM_OIDC_TOKEN
			ARM_OIDC_REQUEST_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN ARM_ACCESS_KEY ARM_SAS_TOKEN AZURE_CLIENT_SECRET`,
		"cloudflare":   "CLOUDFLARE_API_KEY CLOUDFLARE_API_TOKEN CLOUDFLARE_API_USER_SERVICE_KEY",
		"consul":       "CONSUL_HTTP_AUTH CONSUL_HTTP_TOKEN CONSUL_TOKEN",
		"datadog":      "DD_API_KEY DD_APP_KEY",
		"digitalocean": "DIGITALOCEAN_TOKEN DIGITALOCEAN_ACCESS_TOKEN SPACES_ACCESS_KEY_ID SPACES_SECRET_ACCESS_KEY",
		"github":       "GITHUB_TOKEN GITHUB_APP_PEM_FILE",
		"google": `GOOGLE_CREDENTIALS GOOGLE_CLOUD_KEYFILE_JSON GCLOUD_KEYFILE_JSON GOOGLE_OAUTH_ACCESS_TOKEN
			CLOUDSDK_AUTH_ACCESS_TOKEN`,
		"grafana": `GRAFANA_AUTH GRAFANA_CLOUD_ACCESS_POLICY_TOKEN GRAFANA_FLEET_MANAGEMENT_AUTH GRAFANA_SM_ACCESS_TOKEN
			GRAFANA_TLS_KEY`,
		"helm":        "HELM_DRIVER_SQL_CONNECTION_STRING",
		"huaweicloud": "HUAWEICLOUD_SDK_AK HUAWEICLOUD_SDK_SK",
		"kubernetes":  "KUBE_TOKEN KUBE_PASSWORD KUBE_CLIENT_KEY_DATA KUBE_CLIENT_CERT_DATA",
		"nomad":       "NOMAD_TOKEN NOMAD_HTTP_AUTH NOMAD_CLIENT_KEY",
		"oci":         "OCI_PRIVATE_KEY OCI_PRIVATE_KEY_PASSWORD TF_VAR_private_key_password",
		"okta":        "OKTA_ACCESS_TOKEN OKTA_API_TOKEN OKTA_API_PRIVATE_KEY",
		"openstack":   "OS_PASSWORD OS_TOKEN OS_AUTH_TOKEN OS_APPLICATION_CREDENTIAL_SECRET OS_KEY",
		"ovh":         "OVH_APPLICATION_KEY OVH_APPLICATION_SECRET OVH_CONSUMER_KEY OVH_CLIENT_SECRET OVH_ACCESS_TOKEN",
		"postgresql":  "PGPASSWORD",
		"snowflake": `SNOWFLAKE_PASSWORD SNOWFLAKE_PASSCODE SNOWFLAKE_TOKEN SNOWFLAKE_PRIVATE_KEY
			SNOWFLAKE_PRIVATE_KEY_PASSPHRASE SNOWFLAKE_OAUTH_CLIENT_SECRET SNOWFLAKE_TOKEN_ACCESSOR_REFRESH_TOKEN`,
		"terraform": "TF_TOKEN_app_terraform_io TF_TOKEN_registry_example_id TFC_WORKLOAD_IDENTITY_TOKEN",
		"vault":     "VAULT_TOKEN TERRAFORM_VAULT_PASSWORD TERRAFORM_VAULT_AUTH_JWT KRB_SPNEGO_TOKEN KRB_KEYTAB",
		"others":    "SSH_KEY ANY_VENDOR_KEY VAULT_SECRET_ID MYSQL_PWD SENTRY_DSN AZDO_PAT APP_PEM CERT_P12",
	} {
		for name := range strings.FieldsSeq(names) {
			for _, value := range []string{"k3Jd8sQ1", "made-up-value", "/9fK+z/Ab0c="} {
				if got := maskedWithEnv("<"+value+">", name+"="+value); got != "<#>" {
					t.Errorf("%s: %s gave %s", provider, name, got)
				}
			}
		}
	}
}

func TestOrdinaryVariablesStay(t *testing.T) {
	for entry := range strings.FieldsSeq(`AWS_REGION=eu-west-1 AWS_PROFILE=team-prod AWS_ROLE_ARN=arn:aws:iam::1:role/x
		AWS_SHARED_CREDENTIALS_FILE=/etc/aws/credentials AWS_WEB_IDENTITY_TOKEN_FILE=/var/run/Token
		AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=/v2/credentials ARM_CLIENT_ID=0b6c2a4e-91d3 ARM_TENANT_ID=7f1e22aa-0c55
		ARM_CLIENT_CERTIFICATE_PATH=certs/Client ARM_OIDC_TOKEN_FILE_PATH=/tmp/oidc GOOGLE_PROJECT=acme-4711
		GOOGLE_APPLICATION_CREDENTIALS=/home/Bo/Key.json GOOGLE_CREDENTIALS=~/key GOOGLE_CREDENTIALS=C:\keys\gcp
		GOOGLE_CLOUD_KEYFILE_JSON=account.json GITHUB_APP_ID=123456 GITHUB_APP_PEM_FILE=./app GITHUB_OWNER=acme-inc
		KUBECONFIG=/Users/Bo/.kube/config KUBE_CONFIG_PATH=~/.kube/config KUBE_CTX_AUTH_INFO=admin@dev
		NOMAD_CLIENT_KEY=/etc/nomad/cli-key OCI_PRIVATE_KEY_PATH=~/.oci/key.pem OKTA_API_PRIVATE_KEY_ID=kid-12345
		OS_AUTH_URL=https://id.example.com:5000/v3 OS_APPLICATION_CREDENTIAL_NAME=ci-runner OVH_ENDPOINT=ovh-eu
		PGUSER=postgres SNOWFLAKE_AUTHENTICATOR=SNOWFLAKE_JWT SNOWFLAKE_JWT_EXPIRE_TIMEOUT=3600 OCI_AUTH=ApiKey
		VAULT_TOKEN_NAME=terraform-ci VAULT_ADDR=https://vault.example.com:8200
		SSH_AUTH_SOCK=/tmp/ssh-Xk3/agent.12 SSH_PUBLIC_KEY=AAAAC3Nza CACHE_KEY=deps-4f9a1c77 PWD=/srv/infra
		OLDPWD=/srv/other GIT_ASKPASS=/usr/bin/ask XAUTHORITY=/run/Xauth GIT_AUTHOR_NAME=Bo-Li MAX_TOKENS=4096
		TF_VAR_http_tokens=required TF_VAR_owner=user:ann@example.com`) {
		if _, value, _ := strings.Cut(entry, "="); maskedWithEnv(value, entry) != value {
			t.Errorf("%s is masked", entry)
		}
	}
}

func TestCredentialsInsideOrdinaryVariables(t *testing.T) {
	for _, value := range []string{
		"https://me:hunter2@example.com",
		"redis://:hunter2@cache:6379,redis://other",
		"me:hunter2@proxy:3128",
		"me:hunter2@proxy.example.com",
		"app:hunter2@tcp(db:3306)/x",
		"Driver=x;UID=me;PWD=hunter2;",
		"Endpoint=sb://x/;SharedAccessKeyName=root;SharedAccessKey=hunter2",
		`{"X-Org":"1","Authorization":"Bearer hunter2"}`,
		"X-Api-Key: hunter2",
		"api-key=hunter2,tenant=a",
		`{user = "me", password = "hunter2"}`,
		"-var db_password=hunter2 -lock=false",
	} {
		if got := maskedWithEnv("got hunter2.", "SETTING="+value); got != "got #." {
			t.Errorf("%s gave %s", value, got)
		}
	}
}
