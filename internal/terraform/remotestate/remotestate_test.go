package remotestate

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/workspace"
)

func stateOf(name string) string {
	return `{"version":4,"terraform_version":"1.5.0","serial":1,"lineage":"l","outputs":{"name":{"value":"` + name + `","type":"string"}},
		"resources":[{"mode":"managed","type":"a_b","name":"c","provider":"provider[\"example.invalid/never/installed\"]","instances":[{"attributes":{}}]}]}`
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func cli(dir string, extra map[string]string) (*tfexec.Terraform, error) {
	path, err := testbed.Terraform()
	if err != nil {
		return nil, err
	}
	tf, err := tfexec.NewTerraform(dir, path)
	if err != nil {
		return nil, err
	}
	// None of the developer's own credentials or endpoints may take part.
	env := map[string]string{"CHECKPOINT_DISABLE": "1", "HOME": dir, "AWS_EC2_METADATA_DISABLED": "true"}
	maps.Copy(env, extra)
	return tf, tf.SetEnv(env)
}

// directory makes a root module whose terraform block holds settings.
func directory(t *testing.T, settings string, more ...string) string {
	t.Helper()
	testbed.NeedTerraform(t)
	dir := t.TempDir()
	for file := range slices.Chunk(append(more, "main.tf", "terraform {\n"+settings+"\n}\n"), 2) {
		path := filepath.Join(dir, file[0])
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(file[1]), 0o600))
	}
	return dir
}

// expect pulls the state of dir, and looks for want in it or in the error.
func expect(t *testing.T, want, dir, name string, backendConfig ...string) {
	t.Helper()
	c, err := workspace.Load(workspace.Options{Dir: dir, Workspace: name})
	must(t, err)
	scratch := t.TempDir()
	state, err := Pull(t.Context(), Request{
		Backend: c.Backend, Workspace: c.Workspace, BackendConfig: backendConfig, Scratch: scratch, Terraform: cli,
		Token: func(string) (string, error) { return os.Getenv("TEST_TOKEN"), nil },
	})
	if got := fmt.Sprintf("state: %s error: %v", state, err); !strings.Contains(got, want) {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if len(state) > 0 && !json.Valid(state) {
		t.Errorf("the state is not JSON: %s", state)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// readsOnly serves handler, and fails the test on any request that is not a read.
func readsOnly(t *testing.T, handler http.HandlerFunc) (server *httptest.Server, requests func() []string) {
	var mu sync.Mutex
	var log []string
	server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		log = append(log, r.Method+" "+r.URL.Path)
		mu.Unlock()
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			t.Errorf("the backend got %s %s", r.Method, r.URL)
		}
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(log)
	}
}

func TestHTTP(t *testing.T) {
	const password = `p${a}"ss=`
	server, requests := readsOnly(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, got, _ := r.BasicAuth(); {
		case got != password:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/none":
			w.WriteHeader(http.StatusNotFound)
		case r.URL.Path == "/encrypted":
			_, _ = fmt.Fprint(w, `{"serial":1,"lineage":"l","meta":{},"encrypted_data":"AA==","encryption_version":"v0"}`)
		default:
			_, _ = fmt.Fprint(w, stateOf(r.URL.Path))
		}
	})
	server.Start()
	dir := directory(t, fmt.Sprintf("backend \"http\" {\naddress = \"%[1]s/block\"\nlock_address = \"%[1]s/lock\"\nusername = \"me\"\n}", server.URL),
		"partial.hcl", "\ufeffaddress = \""+server.URL+"/file\"\r\nretry_max = 0\r\n")
	login := "password=" + password

	expect(t, `"/block"`, dir, "", login, "retry_max=0")
	if got := slices.Compact(requests()); !slices.Equal(got, []string{"GET /block"}) {
		t.Errorf("requests: %v", got)
	}
	expect(t, `"/file"`, dir, "", login, "partial.hcl")
	expect(t, "requires auth", dir, "")
	expect(t, "error: <nil>", dir, "", login, "address="+server.URL+"/none")
	expect(t, "tofu state pull", dir, "", login, "address="+server.URL+"/encrypted")
	expect(t, "not supported", dir, "other", login)
	expect(t, "--backend-config", dir, "", "misspelt=1")
	expect(t, "name of a file", dir, "", "gone.hcl")

	tf, err := cli(dir, nil)
	must(t, err)
	must(t, tf.Init(t.Context(), tfexec.BackendConfig(login), tfexec.BackendConfig("address="+server.URL+"/none")))
	expect(t, `"/flag"`, dir, "", "address="+server.URL+"/flag") // with the saved password
}

func TestCreateOnRead(t *testing.T) {
	const block = `backend "gcs" { bucket = "b" }`
	const saved = `{"backend":{"type":"gcs","config":{"bucket":"b","prefix":null}}}`
	const refusal = "would create it"
	server, requests := readsOnly(t, http.NotFound)
	server.Start()
	local := []string{"storage_custom_endpoint=" + server.URL, "access_token=t"}
	expect(t, refusal, directory(t, block), "", local...)
	expect(t, refusal, directory(t, block, ".terraform/terraform.tfstate", saved), "", append(local, "prefix=other")...)
	if got := requests(); len(got) > 0 {
		t.Errorf("requests: %v", got)
	}
	b := &workspace.Backend{Saved: settings{"bucket": cty.StringVal("b")}, Selected: "prod"}
	s := settings{"bucket": cty.StringVal("b"), "access_token": cty.StringVal("new")}
	if s.openedByInit(b) {
		t.Error("init for another workspace says nothing of the default one")
	}
	if b.Selected = defaultWorkspace; !s.openedByInit(b) {
		t.Error("other credentials name the same state")
	}
	expect(t, "--state", directory(t, `state_store "a_b" {}`), "")
	expect(t, `"address" cannot be worked out`, directory(t, `backend "http" { address = var.x }`), "")
}

// The backend creates a state that is missing, but one that exists is neither locked nor written.
func TestGCSAfterInit(t *testing.T) {
	server, requests := readsOnly(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/storage/v1/") {
			_, _ = fmt.Fprint(w, `{"bucket": "b", "name": "default.tfstate"}`)
		} else {
			_, _ = fmt.Fprint(w, stateOf(r.URL.Path))
		}
	})
	server.Start()
	endpoint := server.URL + "/storage/v1/"
	block := fmt.Sprintf("backend \"gcs\" {\nbucket = \"b\"\nstorage_custom_endpoint = %q\n}", endpoint)
	saved := fmt.Sprintf(`{"backend":{"type":"gcs","config":{"bucket":"b","storage_custom_endpoint":%q}}}`, endpoint)
	expect(t, "/b/default.tfstate", directory(t, block, ".terraform/terraform.tfstate", saved), "", "access_token=t")
	if got := requests(); !slices.Contains(got, "GET /b/default.tfstate") {
		t.Errorf("requests: %v", got)
	}
}

func TestS3WithRelativeCredentials(t *testing.T) {
	server, requests := readsOnly(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "FROMFILE"):
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Query().Has("prefix"):
			_, _ = fmt.Fprint(w, `<ListBucketResult><Contents><Key>env:/prod/main.tf</Key></Contents></ListBucketResult>`)
		default:
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(stateOf(r.URL.Path)))
		}
	})
	server.Start()
	dir := directory(t, `backend "s3" {
		bucket = "b"
		key = "main.tf" # also the name of a local file
		region = "us-east-1"
		endpoint = "`+server.URL+`"
		sts_endpoint = "`+server.URL+`"
		iam_endpoint = "`+server.URL+`"
		shared_credentials_file = "keys/aws"
		force_path_style = true
		skip_credentials_validation = true
		skip_metadata_api_check = true
	}`, "keys/aws", "[default]\naws_access_key_id = FROMFILE\naws_secret_access_key = x\n")
	var extra []string
	tf, err := cli(dir, nil)
	must(t, err)
	v, _, err := tf.Version(t.Context(), false)
	must(t, err)
	if v.Segments()[1] >= 6 {
		extra = []string{"skip_requesting_account_id=true"}
	}
	expect(t, `no workspace "gone"; choose one of default, prod with`, dir, "gone", extra...)
	if got := requests(); len(got) != 1 {
		t.Errorf("listing the workspaces must open no state, but the requests were %v", got)
	}
	expect(t, `"/b/main.tf"`, dir, "", extra...)
	expect(t, `"/b/env:/prod/main.tf"`, dir, "prod", extra...)
}

// The kubernetes backend has a nested block, whose saved shape depends on the CLI's release.
func TestNestedBlock(t *testing.T) {
	server, _ := readsOnly(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"kind":"SecretList","apiVersion":"v1","items":[]}`)
	})
	server.Start()
	kubeconfig := fmt.Sprintf(`{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],
		"clusters":[{"name":"c","cluster":{"server":%q}}]}`, server.URL)
	const block = "backend \"kubernetes\" {\nsecret_suffix = \"s\"\ntoken = \"t\"\nconfig_path = \"kube.json\"\n%s\n}"
	expect(t, `no workspace "gone"`, directory(t, fmt.Sprintf(block, ""), "kube.json", kubeconfig), "gone")
	// An error from the backend itself shows that the settings reached it.
	const nested = "exec {\napi_version = \"none/v1\"\ncommand = \"unused\"\n}"
	expect(t, "exec", directory(t, fmt.Sprintf(block, nested), "kube.json", kubeconfig), "gone")
}

func TestRelativePaths(t *testing.T) {
	dir := directory(t, "", "ca.pem", "")
	ca := filepath.Join(dir, "ca.pem")
	s := settings{"conn_str": cty.StringVal("host=h sslrootcert=ca.pem"), "path": cty.StringVal("ca.pem"), "ca_file": cty.StringVal("ca.pem")}
	s.anchorPaths(dir)
	if s.text("conn_str") != "host=h sslrootcert='"+ca+"'" || s.text("path") != "ca.pem" || s.text("ca_file") != ca {
		t.Errorf("settings: %#v", s)
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "ca.pem")
	t.Setenv("AWS_PROFILE", "ca.pem")
	if env := anchoredEnv(dir, nil); !maps.Equal(env, map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": ca}) {
		t.Errorf("environment: %v", env)
	}
}
