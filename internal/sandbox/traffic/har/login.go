package har

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// plainLoginFields are the fields of a login's request that are not credentials.
var plainLoginFields = []string{
	"Action", "Version", "RoleArn", "DurationSeconds", "grant_type", "client_id", "scope", "resource", "audience",
	"api-version", "account_id", "role_name",
}

// plainClaims are the claims of a token that providers read in order to learn who they are.
var plainClaims = []string{"aud", "iss", "sub", "oid", "tid", "appid", "azp", "idtyp", "ver"}

// never is when a placeholder expires, so that a replay does not log in again and again.
const never, neverInSeconds = "2099-01-01T00:00:00Z", "4070908800"

var (
	expiryField = lazyregexp.New(`(?i)^(expiration|expires_?on|expires_?at|expire_?time)$`)
	xmlLeaf     = lazyregexp.New(`<([\w:]+)[^<>]*>([^<]+|<!\[CDATA\[(?s:.*?)\]\]>)</`)
)

// scrubLogin keeps of a login's request only what says which login it is. Its
// reply keeps its shape, so that a provider can log in with it.
func (s *Scrubber) scrubLogin(c Call) Call {
	secret := func(name string) bool { return !slices.Contains(plainLoginFields, name) }
	issued := login{s, issuedKeyID(Identity(c.Request.URL, c.Request.Body))}
	address := *c.Request.URL
	address.RawQuery = scrubForm(address.RawQuery, secret)
	c.Request.URL = &address
	_, err := url.ParseQuery(string(c.Request.Body))
	if c.Request.IsForm() && err == nil && !json.Valid(c.Request.Body) {
		c.Request.Body = []byte(scrubForm(string(c.Request.Body), secret))
	} else if len(c.Request.Body) > 0 {
		c.Request.Body = []byte(Placeholder)
	}
	return c.withBody(issued.scrubReply(c.Status, c.Body))
}

// Identity is the role or audience that a login asks for.
func Identity(address *url.URL, body []byte) string {
	fields, _ := url.ParseQuery(address.RawQuery + "&" + string(body))
	return fields.Get("RoleArn") + fields.Get("account_id") + fields.Get("role_name") +
		fields.Get("scope") + fields.Get("resource")
}

// issuedKeyID differs from role to role, so that a replay can tell two accounts' equal requests apart.
func issuedKeyID(identity string) string {
	if identity == "" {
		return PlaceholderKeyID
	}
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("ASIAPLACEH%X", sum[:5])
}

// login replaces what one login has issued.
type login struct {
	*Scrubber
	keyID string
}

func (l login) scrubReply(status int, body []byte) []byte {
	text := bytes.TrimSpace(body)
	var value any // JSON of any shape
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	switch {
	case len(text) == 0:
		return body
	case json.Valid(text) && (text[0] == '{' || text[0] == '[') && decoder.Decode(&value) == nil:
		scrubbed, _ := json.Marshal(l.scrubJSON("", value))
		return scrubbed
	case text[0] == '<':
		return xmlLeaf.ReplaceAllFunc(body, func(element []byte) []byte {
			at := xmlLeaf.FindSubmatchIndex(element)
			name := string(element[at[2]:at[3]])
			content := string(element[at[4]:at[5]])
			return slices.Concat(element[:at[4]], []byte(l.scrubValue(name, content)), element[at[5]:])
		})
	case status >= http.StatusBadRequest:
		return body
	}
	return []byte(l.scrubValue("token", string(text)))
}

func (l login) scrubJSON(name string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) { // so that what is learnt is the same each time
			v[key] = l.scrubJSON(key, v[key])
		}
	case []any:
		for i := range v {
			v[i] = l.scrubJSON(name, v[i])
		}
	case string:
		return l.scrubValue(name, v)
	case json.Number:
		if expiryField.MatchString(name) {
			return json.Number(farOff(v.String()))
		}
	}
	return value
}

func (l login) scrubValue(name, value string) string {
	placeholder := Placeholder
	switch {
	case strings.TrimSpace(value) == "":
		return value
	case expiryField.MatchString(name):
		return farOff(value)
	case strings.EqualFold(name, "AccessKeyId"):
		placeholder = l.keyID
	case !credential.InLoginReply(name, value):
		return value
	}
	if unsigned, ok := unsignedToken(value); ok {
		placeholder = unsigned
	}
	l.learn(value, placeholder)
	return placeholder
}

// farOff returns never, in the form that the given time has.
func farOff(expiry string) string {
	if strings.Trim(expiry, "0123456789") != "" {
		if strings.Contains(expiry, "T") {
			return never
		}
		return expiry
	}
	if len(expiry) > len(neverInSeconds) {
		return neverInSeconds + "000"
	}
	return neverInSeconds
}

// unsignedToken turns a JSON web token into one that says who the caller is and proves nothing.
func unsignedToken(token string) (string, bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return "", false
	}
	var claims map[string]json.RawMessage
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return "", false
	}
	kept := map[string]json.RawMessage{"exp": json.RawMessage(neverInSeconds)}
	for _, name := range plainClaims {
		if claim, ok := claims[name]; ok {
			kept[name] = claim
		}
	}
	payload, _ = json.Marshal(kept)
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(payload) + "." + Placeholder, true
}
