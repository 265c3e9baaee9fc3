package releasetest

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

func (s *Server) signing() *packet.Config {
	config := &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}
	if s.config.ExpiredKey || s.config.ExpiredSignature {
		config.Time = func() time.Time { return time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC) }
	}
	if s.config.ExpiredSignature {
		config.SigLifetimeSecs = 3600
	}
	if s.config.ExpiredKey {
		config.KeyLifetimeSecs = 3600
	}
	return config
}

func (s *Server) makeKey() (err error) {
	if s.signer, err = openpgp.NewEntity("Throwaway release key", "", "", s.signing()); err != nil {
		return err
	}
	var text strings.Builder
	w, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(s.signer.Serialize(w), w.Close()); err != nil {
		return err
	}
	s.key = text.String()
	s.KeyFile = filepath.Join(s.dir, "key.asc")
	return os.WriteFile(s.KeyFile, []byte(s.key), 0o600)
}

func (s *Server) sign(w http.ResponseWriter, data []byte) {
	if err := openpgp.DetachSign(w, s.signer, bytes.NewReader(data), s.signing()); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}
