package cliconfig

import "testing"

func TestPluginCacheDir(t *testing.T) {
	for _, c := range []struct{ file, variable, want string }{
		{`disable_checkpoint = true`, "", ""},
		{`plugin_cache_dir = "$PLACE/my plugins"`, "", "/here/my plugins"},
		{`{"plugin_cache_dir": "/from/json"}`, "", "/from/json"},
		{`plugin_cache_dir = "/from/file"`, "/from/variable", "/from/variable"},
	} {
		home(t, map[string]string{".terraformrc": c.file})
		t.Setenv("PLACE", "/here")
		t.Setenv("TF_PLUGIN_CACHE_DIR", c.variable)
		if got := load(t, false).PluginCacheDir; got != c.want {
			t.Errorf("%s with %q gives %q, want %q", c.file, c.variable, got, c.want)
		}
	}
}
