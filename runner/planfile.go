package runner

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers in a saved plan's tfplan entry.
// https://github.com/hashicorp/terraform/blob/v1.11.4/internal/plans/planproto/planfile.proto
const resourceDriftField, checkResultsField = 18, 19

// copyChangesOnly copies a saved plan without its states, drift and check results. Its changes stay
// byte for byte. `show -json` fails on a state that holds an older schema version outside the plan's
// targets, and in Terraform 1.10 to 1.14 it crashes on the checks of an ephemeral resource.
// https://github.com/hashicorp/terraform/issues/23297
// https://github.com/hashicorp/terraform/blob/v1.11.4/internal/command/jsonchecks/objects.go
func copyChangesOnly(from, to string) error {
	plan, err := zip.OpenReader(from)
	if err != nil {
		return err
	}
	defer func() { _ = plan.Close() }()
	var copied bytes.Buffer
	archive := zip.NewWriter(&copied)
	for _, entry := range plan.File {
		switch entry.Name {
		case "tfplan":
			err = copyEdited(archive, entry, withoutDriftAndChecks)
		case "tfstate", "tfstate-prev":
			err = copyEdited(archive, entry, emptiedState)
		default:
			err = archive.Copy(entry)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), os.WriteFile(to, copied.Bytes(), 0o600))
}

func copyEdited(archive *zip.Writer, entry *zip.File, edit func([]byte) ([]byte, error)) error {
	reader, err := entry.Open()
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	data, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	if data, err = edit(data); err != nil {
		return err
	}
	writer, err := archive.Create(entry.Name)
	if err != nil {
		return err
	}
	_, err = writer.Write(data)
	return err
}

func withoutDriftAndChecks(message []byte) ([]byte, error) {
	var kept []byte
	for len(message) > 0 {
		number, _, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil, protowire.ParseError(length)
		}
		if number != resourceDriftField && number != checkResultsField {
			kept = append(kept, message[:length]...)
		}
		message = message[length:]
	}
	return kept, nil
}

func emptiedState(state []byte) ([]byte, error) {
	var header struct {
		Version          int    `json:"version"`
		TerraformVersion string `json:"terraform_version"`
		Serial           uint64 `json:"serial"`
		Lineage          string `json:"lineage"`
	}
	if err := json.Unmarshal(state, &header); err != nil {
		return nil, err
	}
	return json.Marshal(header)
}
