package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tfbisect/tfbisect/internal/builds/tfcli"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// A recorded is a file that `tfbisect record` or `tfbisect reduce` wrote.
type recorded struct {
	path     string
	manifest recording.Manifest
	command  tfcmd.Command
}

func findRecording(path string) (Source, error) {
	file, err := recording.Open(path)
	if err != nil {
		return nil, err
	}
	command, err := file.Terraform()
	return recorded{path, file.Manifest, command}, errors.Join(err, file.Close())
}

// Origin implements Source.
func (r recorded) Origin() trial.Origin {
	return trial.Origin{
		Path:         r.path,
		Sealed:       "a recording is replayed with no API and none of your files",
		FixedModules: "a recording holds its modules as they were, and may fetch none: leave out --module",
		Recorded:     &trial.Recorded{Command: r.command, Failed: r.manifest.Failed, Reduced: r.manifest.Reduced},
	}
}

// Providers implements Source.
func (r recorded) Providers() []string { return typesIn(r.manifest) }

// Open implements Source.
func (r recorded) Open(_ context.Context, o Options) (*Input, error) {
	file, err := recording.Open(r.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	digest, err := file.Digest()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(o.Work.Dir, "recording")
	if err != nil {
		return nil, err
	}
	tree, err := file.Unpack(dir)
	if err != nil {
		return nil, err
	}
	in, err := sealedInput(r.path, &Seal{Manifest: file.Manifest, ReadCalls: r.readCalls}, tree, digest, o)
	if err != nil {
		return nil, err
	}
	in.CheckCLI = r.checkCLI
	return in, nil
}

func (r recorded) readCalls(use func(io.Reader) error) error {
	file, err := recording.Open(r.path)
	if err != nil {
		return err
	}
	return errors.Join(file.ReadCalls(use), file.Close())
}

// checkCLI refuses the other kind of CLI, which has other addresses for the same providers,
// and says what else may keep a replay from being faithful.
func (r recorded) checkCLI(cli tfcli.CLI) (notes []string, err error) {
	own := r.manifest.CLI
	if own.Tofu != cli.Tofu {
		name := map[bool]string{false: "Terraform", true: "OpenTofu"}[own.Tofu]
		return nil, fmt.Errorf("the recording was made with %s %s: install that, or give its path with --terraform",
			name, own.Version)
	}
	if own.Version != cli.Version.String() {
		notes = append(notes, fmt.Sprintf("The recording was made with release %s of the CLI, and replayed with %s.",
			own.Version, cli))
	}
	const most = 5
	for _, gap := range r.manifest.Gaps[:min(len(r.manifest.Gaps), most)] {
		notes = append(notes, "The recording says: "+words.Shorten(gap, 300))
	}
	return notes, nil
}

// typesIn returns the types of a manifest's providers.
func typesIn(m recording.Manifest) (types []string) {
	for _, p := range m.Providers {
		if address, err := tflang.ProviderSource(p.Address, m.CLI.Tofu); err == nil {
			types = append(types, address.Type)
		}
	}
	return types
}
