package exectrace

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"slices"
)

const wordSize = 8

// A stack holds the tables that a new program finds at its stack pointer: its arguments, its environment and the
// kernel's auxiliary vector. See "Process Initialization" in https://gitlab.com/x86-psABIs/x86-64-ABI; arm64 agrees.
type stack struct {
	args, env []uint64 // the addresses of strings
	auxiliary []uint64 // pairs, up to and including one that begins with zero
}

func readStack(memory io.Reader) (stack, error) {
	var err error
	next := func() (word uint64) {
		if err == nil {
			err = binary.Read(memory, binary.NativeEndian, &word)
		}
		return word
	}
	list := func() (addresses []uint64) {
		for address := next(); address != 0; address = next() {
			addresses = append(addresses, address)
		}
		return addresses
	}
	next() // the number of arguments
	var s stack
	s.args = list()
	s.env = list()
	for {
		key := next()
		s.auxiliary = append(s.auxiliary, key, next())
		if key == 0 {
			return s, err
		}
	}
}

// withEnv lays out new tables, and the strings that they add, to end just below top. old is the text of s.env.
func (s stack) withEnv(top uint64, old, env []string) (address uint64, content []byte) {
	known := map[string]uint64{}
	for i, entry := range old {
		known[entry] = s.env[i]
	}
	var text []byte
	address = top
	pointers := make([]uint64, len(env))
	for i, entry := range env {
		if known[entry] == 0 {
			text = slices.Concat([]byte(entry), []byte{0}, text)
			address -= uint64(len(entry) + 1)
			known[entry] = address
		}
		pointers[i] = known[entry]
	}
	end := []uint64{0}
	words := slices.Concat([]uint64{uint64(len(s.args))}, s.args, end, pointers, end, s.auxiliary)

	const alignment = 16
	address -= uint64(len(words) * wordSize)
	padding := make([]byte, address%alignment)
	address -= uint64(len(padding))
	for _, word := range words {
		content = binary.NativeEndian.AppendUint64(content, word)
	}
	return address, slices.Concat(content, padding, text)
}

// replaceEnv gives another environment to a program that has not yet run an instruction. The new tables go below the
// old ones and the stack pointer moves last, so on an error the program runs as it was.
func replaceEnv(id int, old, env []string) error {
	info, err := syscallInfoOf(id)
	if err != nil {
		return err
	}
	memory, err := os.OpenFile(procFile(id, "mem"), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = memory.Close() }()
	top := int64(info.stackPointer)
	tables, err := readStack(bufio.NewReader(io.NewSectionReader(memory, top, math.MaxInt64-top)))
	if err != nil {
		return err
	}
	if len(tables.env) != len(old) {
		return errors.New("its environment is not where it should be")
	}
	address, content := tables.withEnv(info.stackPointer, old, env)
	if _, err := memory.WriteAt(content, int64(address)); err != nil {
		return err
	}
	return setStackPointer(id, address)
}
