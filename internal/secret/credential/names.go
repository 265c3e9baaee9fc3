// Package credential tells credentials from ordinary settings, by their names
// and by their shapes. It keeps no state and does no I/O.
package credential

import (
	"slices"
	"strings"
)

// A Hint is what a name says about its value.
type Hint int

const (
	// None is the hint of a name such as region.
	None Hint = iota
	// Describes is that of a name that describes a thing or says where it is, such as token_ttl or key_id.
	Describes
	// Weak is that of a key of an unknown kind, such as routing_key. Only generated text counts.
	Weak
	// Webhook is that of a name such as webhook_url. So does a URL with a path, which is all that a caller needs.
	Webhook
	// Likely is that of a name such as authorization or http_tokens. A plain setting does not count either.
	Likely
	// Key is that of a name such as api_key. All but an address or a file's path counts.
	Key
	// Certain is that of a name such as password. All but the address of a cloud resource counts.
	Certain
)

// A name is read as English: its last noun says what the value is, and the words before it say whose.
var (
	// certainEndings and keyEndings may end a longer word, as in PGPASSWORD.
	certainEndings = strings.Fields(`password passwords passwd passphrase passcode secret secrets token`)
	keyEndings     = strings.Fields(`accesskey accesskeyid accountkey adminkey apikey apikeys appkey applicationkey
		authkey authorizationkey clientkey connectionstring connstr consumerkey credential credentials customerkey
		deploykey encryptionkey licensekey masterkey passkey primarykey privatekey privkey secondarykey secretkey
		servicekey sharedkey signingkey sshkey storagekey subscriptionkey tlskey`)
	// certainWords and likelyWords are too short or too common to look for inside other words.
	certainWords = strings.Fields(`pass pwd pw pat psk`)
	likelyWords  = strings.Fields(`ak auth bearer cookie creds dsn jwt keytab otp p12 pfx pkcs12 sas sk totp`)
	// likelyParts may stand anywhere in a name that has lost its separators.
	likelyParts = slices.Concat(certainEndings, keyEndings,
		strings.Fields(`authorization clientcert keyfile kubeconfig pemfile`))

	// variants follow the noun, and say in which form or for which stage it is given.
	variants = wordSet(`admin b64 base64 content contents data dev hex json live new old pem plain plaintext prod
		production raw stage staging string test text value values wo yaml`)
	describers = wordSet(`algorithm alias arn arns audience claim count days description dir duration enabled
		encryption endpoint expiration expiry expression file filename files fingerprint format id ids identifier
		interval issuer kind length level lifetime location method mode mount name names namespace path paths pattern
		period policies policy prefix ref reference region rotation schedule scheme scope scopes seconds size source
		status strategy suffix timeout ttl type types units uri url urls usage validity version`)
	// addresses are the words for where something is sent.
	addresses = wordSet(`address endpoint endpoints uri uris url urls`)
	// switches begin the name of a limit, a flag or a reference.
	switches = wordSet(`allow create disable enable existing has is manage max maximum min minimum num require rotate
		skip use`)
	// lookupKeys are the kinds of key that open nothing.
	lookupKeys = wordSet(`bucket cache crypto foreign hash host idempotency index kms label lookup map object partition
		project pub public range row s3 sort state tag topology`)
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// HintOf judges the name of a variable, an attribute, a header or an environment variable.
func HintOf(name string) Hint {
	if strings.HasPrefix(name, "TF_TOKEN_") { // a host's name follows
		return Certain
	}
	words := splitName(name)
	inPEM := len(words) > 0 && words[len(words)-1] == "pem"
	for len(words) > 1 && isVariant(words[len(words)-1]) && !strings.HasPrefix(words[len(words)-2], "conn") {
		words = words[:len(words)-1]
	}
	if len(words) == 0 || name == "PWD" { // the shell's directory
		return None
	}
	hint := hintOfWords(words)
	switch {
	case hint > Likely && switches[words[0]]:
		return Likely
	case (hint == Weak || hint == None && inPEM) && name == strings.ToUpper(name):
		// In the environment, nearly every key is a credential.
		return Likely
	}
	return hint
}

func hintOfWords(words []string) Hint {
	joined := strings.TrimRight(strings.Join(words, ""), digits)
	last := words[len(words)-1]
	endsWith := func(ending string) bool { return strings.HasSuffix(joined, ending) }
	contains := func(part string) bool { return strings.Contains(joined, part) }
	switch {
	case endsWith("secretid") && (contains("role") || contains("vault")): // the password of Vault's AppRole
		return Key
	case slices.ContainsFunc(keyEndings, endsWith):
		return Key
	case endsWith("pemfile"), endsWith("keyfile"): // some providers take the file's content
		return Likely
	case addresses[last] && contains("hook"):
		return Webhook
	case describers[last]:
		return Describes
	case slices.ContainsFunc(certainEndings, endsWith), slices.Contains(certainWords, last):
		return Certain
	case slices.ContainsFunc(likelyParts, contains), slices.Contains(likelyWords, last):
		return Likely
	case contains("webhook"):
		return Webhook
	case last == "key" && len(words) > 1 && !slices.ContainsFunc(words, func(w string) bool { return lookupKeys[w] }):
		return Weak
	}
	return None
}

// HintInside returns the hint of a field, given that of the object that holds it. The fields of a password, and
// the entries of a map of secrets, are what their holder is. Those of a block such as secret are mostly settings.
func HintInside(holder string, held Hint, field string, own Hint) Hint {
	switch {
	case held == Webhook && own < Webhook && (own != Describes || isAddress(field)):
		return Webhook
	case own == Describes, own >= held, held <= Weak:
		return own
	case isVariant(field), held == Certain && (strings.HasSuffix(holder, "s") || strings.Contains(holder, "pass")):
		return held
	}
	return max(own, Likely)
}

func isAddress(name string) bool {
	words := splitName(name)
	return len(words) > 0 && addresses[words[len(words)-1]]
}

const digits = "0123456789"

func isVariant(word string) bool { return variants[word] || strings.Trim(word, digits) == "" }

// splitName splits snake, kebab and camel case into lower-case words.
func splitName(name string) []string {
	var b strings.Builder
	for i := range len(name) {
		if i > 0 && isUpper(name[i]) && isLower(name[i-1]) {
			b.WriteByte('_')
		}
		b.WriteByte(name[i])
	}
	return strings.FieldsFunc(strings.ToLower(b.String()), func(r rune) bool { return strings.ContainsRune("_-. ", r) })
}

func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return isUpper(c) || isLower(c) }
