// Command demo runs ./tfbisect on the sample provider's demo configuration, with
// a mirror of its releases under bin/.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

func main() {
	log.SetFlags(0)
	terraform, err := testbed.Terraform()
	if err != nil {
		log.Fatal(err)
	}
	mirror := filepath.Join("bin", "mirror")
	err = errors.Join(os.RemoveAll(mirror), testbed.Mirror(mirror, "registry.terraform.io/hashicorp/sample"))
	if err != nil {
		log.Fatal(err)
	}
	args := []string{"./tfbisect", "run", "testdata/demo", "--mirror", mirror}
	if onPath, _ := exec.LookPath("terraform"); onPath != terraform {
		args = append(args, "--terraform", terraform)
	}
	fmt.Println("$", shellquote.Join(args...))
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
}
