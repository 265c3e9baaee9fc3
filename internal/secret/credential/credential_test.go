package credential

import (
	"slices"
	"testing"
)

func TestNameAndValueDecideTogether(t *testing.T) {
	type pair struct{ name, value string }
	for _, a := range []pair{
		{"password", "required"}, {"password", "1024"}, {"password", "/not/a/path"}, {"adminPassword", "NONE"},
		{"db_password_prod", "letmein"}, {"password2", "letmein"}, {"password_wo", "letmein"}, {"token", "letmein"},
		{"secret_string", "letmein"}, {"passwords", "letmein"}, {"api_key", "letmein"}, {"credentials", "letmein"},
		{"secret_access_key", "/wJalr/K7MDENG+bPxRfi"}, {"primary_connection_string", "letmein"},
		{"authorization", "Bearer abc"}, {"tokens", "aB3dE6gH9"}, {"secret_key_base", "0f1e2d3c4b5a"},
		{"password_for_ci", "correct horse battery"}, {"auth", "me:hunter2"}, {"role_secret_id", "0b6c-2a4e"},
		{"routing_key", "0f1e2d3c4b5a69788796a5b4c3d2e1f0"}, {"tokens", "123456789012"},
		{"db_password_backend", "aB3dE6gH9"}, {"webhook_url", "https://chat.example.com/in/abc"},
		{"ALERT_WEBHOOK", "https://chat.example.com?id=abc"}, {"webhookForOps", "https://chat.example.com/in/abc"},
	} {
		if !HintOf(a.name).Fits(a.value) {
			t.Errorf("%s = %q is taken for a setting", a.name, a.value)
		}
	}
	for _, a := range []pair{
		{"http_tokens", "required"}, {"authorization", "NONE"}, {"authorization", "AWS_IAM"}, {"max_tokens", "1024"},
		{"password_length", "32"}, {"token_ttl", "3600s"}, {"token_renew_before", "1h30m"}, {"auth", "oauth2"},
		{"password_reuse_prevention", "24"}, {"max_password_age", "90 days"}, {"password_complexity", "Medium"},
		{"password_encryption", "scram-sha-256"}, {"token_expires_at", "2030-01-02T03:04:05Z"},
		{"token_grant", "client_credentials"}, {"token_signing", "RS256"}, {"secret_refresh", "rate(7 days)"},
		{"require_password", "always"}, {"existingSecret", "postgres"}, {"secret_name", "db-main"},
		{"key_name", "deployer-1"}, {"kms_key_id", "0b6c2a4e91d37f1e22aa"}, {"private_key", "~/.ssh/id_rsa"},
		{"encryption_key", "arn:aws:kms:eu-west-1:1:key/0b6c2a4e"}, {"secret", "projects/a/secrets/b"},
		{"ssh_key", "ssh-ed25519 AAAAC3Nza me@host"}, {"partition_key", "0b6c2a4e91d37f1e22aa"},
		{"routing_key", "orders.created.europe"}, {"key", "envs/prod/terraform.tfstate"}, {"password", " "},
		{"token_service", "https://login.example.com/oauth2/token"}, {"client_certificate", "certs/client.pem"},
		{"webhook", "enabled"}, {"webhook_url", "https://chat.example.com/"}, {"webhook_name", "alerts-1"},
	} {
		if HintOf(a.name).Fits(a.value) {
			t.Errorf("%s = %q is taken for a credential", a.name, a.value)
		}
	}
}

func TestHintInside(t *testing.T) {
	for _, c := range []struct {
		holder, field string
		want          Hint
	}{
		{"passwords", "ann", Certain}, {"password", "current", Certain}, {"secret", "value", Certain},
		{"secret", "default_permissions", Likely}, {"secret", "name", Describes}, {"credentials", "username", Likely},
		{"credentials", "password", Certain}, {"password_policy", "strength", None}, {"tags", "team", None},
		{"webhook", "url", Webhook}, {"webhooks", "ops", Webhook}, {"webhook", "name", Describes},
		{"webhook", "secret", Certain},
	} {
		if got := HintInside(c.holder, HintOf(c.holder), c.field, HintOf(c.field)); got != c.want {
			t.Errorf("%s.%s has hint %d, want %d", c.holder, c.field, got, c.want)
		}
	}
}

func TestOrdinaryTextHasNothingWithin(t *testing.T) {
	for _, text := range []string{
		"arn:aws:secretsmanager:eu-west-1:1:secret:db-main",
		`{"Action":["secretsmanager:GetSecretValue"],"Condition":{"ec2:MetadataHttpTokens":"required"}}`,
		`{"password":null,"token":{"type":"string"},"secret":""}`,
		"TOKEN=$(curl -s localhost)\nPASSWORD=${var.password}\nSECRET= run\nif token == other; then",
		"Invalid token: expired",
		"auth:\n  password: |\n  secretName: db-main\n",
		"serviceAccount:ci@example.com",
		"nginx:stable@sha256:0a0a0a",
	} {
		if got := Within(text); len(got) > 0 {
			t.Errorf("%s holds %q", text, got)
		}
	}
	if got := Within("a://b:c%2Fd@e"); !slices.Equal(got, []string{"c%2Fd", "c/d"}) {
		t.Errorf("an escaped password gave %q", got)
	}
}

func TestNamesInRequestsAndReplies(t *testing.T) {
	for name, want := range map[string]bool{
		"sig": true, "X-Amz-Signature": true, "apiKey": true, "subscription-key": true, "db_password": true,
		"id_token": true, "token": true, "key": false, "code": false, "pageToken": false, "NextToken": false,
		"LockToken": false, "secret": false, "SignatureVersion": false, "require_password": false,
	} {
		if got := IsParameter("api.example.com", name); got != want {
			t.Errorf("IsParameter(%q) = %v", name, got)
		}
	}
	if !IsParameter("maps.googleapis.com", "key") || !IsParameter("f.azurewebsites.net", "code") {
		t.Error("a parameter that is a credential on one host is missed there")
	}
	for name, want := range map[string]bool{
		"X-Subject-Token": true, "Set-Cookie2": true, "X-Session-Id": true, "X-Hub-Signature-256": true,
		"Authorization": true, "X-Api-Key": true, "CSRFPreventionToken": true, "ticket": true, "secret_id": true,
		"X-Ms-Continuation-Token": false, "X-Next-Page-Token": false, "token_type": false, "token_policies": false,
		"X-Aws-Ec2-Metadata-Token-Ttl-Seconds": false, "Etag": false,
	} {
		if got := InReply(name, "some-value"); got != want {
			t.Errorf("InReply(%q) = %v", name, got)
		}
	}
}
