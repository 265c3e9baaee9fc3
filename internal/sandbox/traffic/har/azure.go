package har

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// An AzureLogin is what Azure's command line or a managed identity told a provider, out of the recorder's sight.
type AzureLogin struct {
	Tenant       string `json:"tenant"`
	Subscription string `json:"subscription,omitempty"`
	// Token has the claims that say who the user is, and no signature.
	Token string `json:"unsigned_token"`
}

var subscriptionPath = lazyregexp.New(`(?i)^/subscriptions/([\w-]+)`)

// noteAzureToken learns from a request that carries a token of Microsoft Entra's, or asks for one.
func (s *Scrubber) noteAzureToken(r traffic.Request) {
	// azapi asks a managed identity through the recorder, while azurerm beside it does not.
	if r.Kind() == traffic.Login && strings.Contains(r.URL.Path, "/oauth2/") && !r.AsksManagedIdentity() {
		s.loggedIn = true
	}
	if s.azure.Token == "" {
		token, ok := unsignedToken(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if !ok {
			return
		}
		var claims struct{ Tid string }
		payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])
		if json.Unmarshal(payload, &claims) == nil && claims.Tid != "" {
			s.azure.Tenant = claims.Tid
			s.azure.Token = token
		}
	}
	if m := subscriptionPath.FindStringSubmatch(r.URL.Path); m != nil && s.azure.Subscription == "" {
		s.azure.Subscription = m[1]
	}
}

// AzureLogin is nil unless providers used a token of Azure's without logging in themselves.
func (s *Scrubber) AzureLogin() *AzureLogin {
	if s.loggedIn || s.azure.Token == "" {
		return nil
	}
	return new(s.azure)
}
