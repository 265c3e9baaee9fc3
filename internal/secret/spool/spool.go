// Package spool lets other processes hand secrets to this one. They go through a file, which needs no server and
// outlasts a writer that is killed. It is encrypted, with a key that is on no disk.
package spool

import (
	"bufio"
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"math"
	"os"
	"strings"
)

// An Address is all that a writer needs: the key and the file. Pass it in the environment.
type Address string

// heading begins the file for as long as no record has been lost.
const heading = "whole\n"

// ErrLost means that a writer could not add a record.
var ErrLost = errors.New("a record was lost")

// A Spool is the reader's end.
type Spool struct {
	Address Address
	// file stays open, as a writer may be able to put anything in its place.
	file *os.File
	read int64
}

// New makes an empty spool in a new file. Close it before that is removed.
func New(path string) (*Spool, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err := file.WriteString(heading); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	key := (rand.Text() + rand.Text())[:32]
	return &Spool{Address: Address(key + ":" + path), file: file, read: int64(len(heading))}, nil
}

// Close does nothing for a nil spool.
func (s *Spool) Close() error {
	if s == nil {
		return nil
	}
	return s.file.Close()
}

func (a Address) open() (_ cipher.AEAD, path string, err error) {
	key, path, _ := strings.Cut(string(a), ":")
	block, err := aes.NewCipher([]byte(key))
	if err != nil {
		return nil, "", err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return aead, path, err
}

// Add appends a record, or else lets the reader know that one is lost. An empty address takes none.
func (a Address) Add(record []byte) {
	aead, path, err := a.open()
	if err != nil {
		return
	}
	// The first newline ends whatever a writer that was killed has left.
	line := base64.StdEncoding.AppendEncode([]byte("\n"), aead.Seal(nil, nil, record, nil))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, err = file.Write(append(line, '\n'))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		a.Lose()
	}
}

// Lose lets the reader know that a record is missing. That needs no room on the disk.
func (a Address) Lose() {
	if _, path, err := a.open(); err == nil {
		_ = os.Truncate(path, 0) // if the file is gone, so is its reader
	}
}

// ReadNew visits the records that have been added since the last call.
func (s *Spool) ReadNew(visit func(record []byte)) error {
	aead, _, err := s.Address.open()
	if err != nil {
		return err
	}
	lines := bufio.NewReader(io.NewSectionReader(s.file, s.read, math.MaxInt64-s.read))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return s.checkHeading()
		}
		if err != nil {
			return err
		}
		s.read += int64(len(line))
		sealed, _ := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(line)) // a fault shows in opening it
		if record, err := aead.Open(nil, nil, sealed, nil); err == nil {
			visit(record)
		}
	}
}

func (s *Spool) checkHeading() error {
	first := make([]byte, len(heading))
	if _, err := s.file.ReadAt(first, 0); err != nil || string(first) != heading {
		return ErrLost
	}
	return nil
}
