package recording

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
)

// azScript stands in for Azure's command line. It holds nothing of the recording's, which lies in the files beside it.
const azScript = `#!/bin/sh
case "$1 $2" in
"version"*) echo '{"azure-cli":"2.70.0","azure-cli-core":"2.70.0","azure-cli-telemetry":"1.1.0","extensions":{}}' ;;
"account show") cat "$0-account.json" ;;
"account list") echo "[$(cat "$0-account.json")]" ;;
"account get-access-token") cat "$0-token.json" ;;
*) echo "az $1 $2 is not in the recording" >&2; exit 1 ;;
esac
`

// writeAz puts into dir an az that answers as the user's did, with a token that proves nothing.
func writeAz(dir string, login har.AzureLogin) error {
	type user struct {
		Name string `json:"name"`
		Type string `json:"type"`
	}
	account, _ := json.Marshal(struct {
		Cloud     string `json:"environmentName"`
		ID        string `json:"id"`
		IsDefault bool   `json:"isDefault"`
		Name      string `json:"name"`
		State     string `json:"state"`
		Tenant    string `json:"tenantId"`
		User      user   `json:"user"`
	}{"AzureCloud", login.Subscription, true, har.Placeholder, "Enabled", login.Tenant, user{har.Placeholder, "user"}})
	token, _ := json.Marshal(map[string]string{
		"accessToken": login.Token, "expiresOn": "2099-01-01 00:00:00.000000", "tokenType": "Bearer",
		"subscription": login.Subscription, "tenant": login.Tenant,
	})
	az := filepath.Join(dir, "az")
	return errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(az, []byte(azScript), 0o700),
		os.WriteFile(az+"-account.json", account, 0o600), os.WriteFile(az+"-token.json", token, 0o600))
}
