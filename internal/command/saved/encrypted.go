package saved

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
)

// Messages are saved masked, but names cannot be: a resumed run compares addresses with those of new runs, and gives
// them to -target. So a record that has a secret left in it, such as a for_each key, is saved encrypted. The key comes
// from the run's inputs, which --resume needs unchanged anyway, and is stored nowhere.

// A record is a part of a saved run that may need encrypting.
type record interface{ start | probe.Entry }

// A plaintext is what is encrypted.
type plaintext[T record] struct {
	Record *T `json:"record"`
	// Secrets are those in it, which the process that resumes may have no other way to learn.
	Secrets []string `json:"secrets"`
}

// A storedEntry is a file of the ledger. One of its fields is set.
type storedEntry struct {
	*probe.Entry
	Encrypted []byte `json:"encrypted,omitempty"`
}

func (r *Run) cipher() (cipher.AEAD, error) {
	if r.head.Digest == "" {
		return nil, errors.New("there is no key to encrypt its secrets with")
	}
	key := sha256.Sum256([]byte("tfbisect saved run\x00" + r.head.Digest))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// encryptIfSecret returns the record itself if no string in it holds a secret, and else its encrypted form.
func encryptIfSecret[T record](r *Run, value *T) (plain *T, encrypted []byte, err error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, nil, err
	}
	secrets := r.secretsIn(text)
	if len(secrets) == 0 {
		return value, nil, nil
	}
	text, err = json.Marshal(plaintext[T]{value, secrets})
	if err != nil {
		return nil, nil, err
	}
	aead, err := r.cipher()
	if err != nil {
		return nil, nil, err
	}
	return nil, aead.Seal(nil, nil, text, nil), nil
}

// secretsIn searches the strings and keys of a JSON document, so that no field can be forgotten.
func (r *Run) secretsIn(document []byte) (secrets []string) {
	searched := map[string]bool{}
	tokens := json.NewDecoder(bytes.NewReader(document))
	for {
		token, err := tokens.Token()
		if err != nil {
			return secrets
		}
		text, isString := token.(string)
		if !isString || searched[text] {
			continue
		}
		searched[text] = true
		for _, span := range r.journal.Find(text) {
			secrets = append(secrets, text[span.Start:span.End])
		}
	}
}

// decrypt undoes encryptIfSecret, and teaches the journal the record's secrets.
func decrypt[T record](r *Run, plain *T, encrypted []byte) (*T, error) {
	if encrypted == nil {
		return plain, nil
	}
	aead, err := r.cipher()
	if err != nil {
		return nil, err
	}
	text, err := aead.Open(nil, nil, encrypted, nil)
	if err != nil {
		return nil, errors.New("a part of it cannot be decrypted")
	}
	var opened plaintext[T]
	if err := json.Unmarshal(text, &opened); err != nil {
		return nil, err
	}
	r.journal.Add(opened.Secrets...)
	return opened.Record, nil
}
