package cli

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxPasted = 64 << 20

// readPasted reads the text of --like from a file, or from stdin if the name is "-".
func readPasted(name string, stdin io.Reader) (string, error) {
	source := stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return "", fmt.Errorf("%w: give a file that holds the pasted output, or - for stdin", err)
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, maxPasted+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxPasted {
		return "", fmt.Errorf("the text is over %d MB: keep only the part with the failure", maxPasted>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return string(text), err
}
