//go:build linux || darwin

package remotestate

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// startPostgres returns the address of a new server and the file that logs its statements.
func startPostgres(t *testing.T) (conn, log string) {
	initdb := "initdb"
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		initdb = found[len(found)-1] // Debian keeps it off PATH
	}
	initdb, err := filepath.EvalSymlinks(testbed.Need(t, initdb, "install PostgreSQL, as with apt-get install postgresql"))
	must(t, err)
	dir, err := os.MkdirTemp("", "pg") // nobody cannot enter t.TempDir
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	attr := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		attr = testbed.AsNobody(dir)
	}
	run := func(name string, args ...string) {
		cmd := exec.Command(filepath.Join(filepath.Dir(initdb), name), append(args, "-D", "data")...)
		cmd.Dir, cmd.SysProcAttr = dir, attr
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", name, err, out)
		}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port := free.Addr().(*net.TCPAddr).Port
	must(t, free.Close())
	run("initdb", "--no-sync", "--no-locale", "-A", "trust", "-U", "me")
	run("pg_ctl", "start", "-w", "-l", "log", "-o", fmt.Sprintf("-h 127.0.0.1 -p %d -k '' -F -c log_statement=all", port))
	t.Cleanup(func() { run("pg_ctl", "stop", "-m", "immediate") })
	return fmt.Sprintf("conn_str=postgres://me@127.0.0.1:%d/postgres?sslmode=disable", port), filepath.Join(dir, "log")
}

func TestPostgres(t *testing.T) {
	conn, log := startPostgres(t)
	const block = `backend "pg" {}`
	dir := directory(t, block, "b.json", stateOf("in prod"))
	tf, err := cli(dir, nil)
	must(t, err)
	must(t, tf.Init(t.Context(), tfexec.BackendConfig(conn)))
	must(t, tf.WorkspaceNew(t.Context(), "prod"))
	must(t, tf.StatePush(t.Context(), "b.json", tfexec.Force(true)))
	setUp, err := os.ReadFile(log)
	must(t, err)

	fresh := directory(t, block)
	expect(t, `"in prod"`, dir, "") // saved settings and the selected workspace
	expect(t, `"in prod"`, fresh, "prod", conn)
	expect(t, "error: <nil>", fresh, "", conn) // the default state was never written
	expect(t, `no workspace "gone"`, dir, "gone")
	expect(t, "does not exist", fresh, "", conn, "schema_name=typo")

	all, err := os.ReadFile(log)
	must(t, err)
	statements := regexp.MustCompile(`LOG:  (?:statement|execute [^:]*): (.*)`).FindAllStringSubmatch(string(all[len(setUp):]), -1)
	if len(statements) == 0 {
		t.Fatal("no statement was logged")
	}
	for _, m := range statements {
		if s := strings.ToLower(m[1]); !strings.HasPrefix(s, "select ") || strings.Contains(s, "lock") {
			t.Errorf("not a plain read: %s", m[1])
		}
	}
}
