package releasetest

import (
	"net/http"
	"strings"
)

// Site starts a server laid out like HashiCorp's releases site, over plain HTTP.
func Site(config Config) (*Server, error) {
	return start(config, false, func(s *Server, mux *http.ServeMux) {
		tofu := http.NewServeMux()
		s.routeTofu(tofu)
		mux.Handle("GET /", tofu)
		mux.HandleFunc("GET /{product}/index.json", func(w http.ResponseWriter, r *http.Request) {
			versions := object{}
			for v, rel := range s.releases[r.PathValue("product")] {
				versions[v] = s.siteRelease(rel)
			}
			if len(versions) == 0 {
				http.NotFound(w, r)
				return
			}
			writeJSON(w, object{"name": r.PathValue("product"), "versions": versions})
		})
	})
}

func (s *Server) siteRelease(rel *release) object {
	return object{
		"name": rel.product, "version": rel.version,
		"shasums": rel.sumsName(), "shasums_signature": rel.sumsName() + ".sig",
		"builds": []object{{
			"os": rel.os, "arch": rel.arch, "filename": rel.zipName(), "url": s.URL + rel.path(rel.zipName()),
		}},
	}
}

// Registry starts a provider registry, over TLS.
func Registry(config Config) (*Server, error) {
	return start(config, true, func(s *Server, mux *http.ServeMux) {
		mux.HandleFunc("GET /.well-known/terraform.json", func(w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, object{"providers.v1": "/v1/providers/"})
		})
		mux.Handle("GET /v1/providers/{namespace}/{type}/versions", s.api(registryVersions))
		mux.Handle("GET /v1/providers/{namespace}/{type}/{version}/download/{os}/{arch}", s.api(s.registryPackage))
	})
}

func registryVersions(_ *http.Request, releases map[string]*release) object {
	var versions []object
	for v, rel := range releases {
		versions = append(versions, object{
			"version": v, "protocols": []string{rel.protocol}, "platforms": []object{{"os": rel.os, "arch": rel.arch}},
		})
	}
	return object{"versions": versions}
}

func (s *Server) registryPackage(r *http.Request, releases map[string]*release) object {
	rel := releases[r.PathValue("version")]
	if rel == nil || r.PathValue("os") != rel.os || r.PathValue("arch") != rel.arch {
		return nil
	}
	return object{
		"protocols": []string{rel.protocol}, "os": rel.os, "arch": rel.arch,
		"filename": rel.zipName(), "download_url": rel.path(rel.zipName()), "shasum": rel.sum(),
		"shasums_url": rel.path(rel.sumsName()), "shasums_signature_url": rel.path(rel.sumsName() + ".sig"),
		"signing_keys": object{"gpg_public_keys": []object{
			{"key_id": s.signer.PrimaryKey.KeyIdString(), "ascii_armor": s.key},
		}},
	}
}

// NetworkMirror starts a provider network mirror, over TLS unless config.PlainHTTP is set.
func NetworkMirror(config Config) (*Server, error) {
	return start(config, !config.PlainHTTP, func(s *Server, mux *http.ServeMux) {
		mux.Handle("GET /{host}/{namespace}/{type}/{file}", s.api(mirrorFile))
	})
}

func mirrorFile(r *http.Request, releases map[string]*release) object {
	if r.PathValue("file") == "index.json" {
		versions := object{}
		for v := range releases {
			versions[v] = object{}
		}
		return object{"versions": versions}
	}
	rel := releases[strings.TrimSuffix(r.PathValue("file"), ".json")]
	if rel == nil {
		return nil
	}
	archive := object{"url": rel.path(rel.zipName()), "hashes": []string{rel.h1()}}
	return object{"archives": object{rel.os + "_" + rel.arch: archive}}
}

// api wraps a handler for one provider's releases with the token check. A nil answer is "not found".
func (s *Server) api(answer func(*http.Request, map[string]*release) object) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.config.Token != "" && r.Header.Get("Authorization") != "Bearer "+s.config.Token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if releases := s.releases[providerPrefix+r.PathValue("type")]; releases != nil {
			if body := answer(r, releases); body != nil {
				writeJSON(w, body)
				return
			}
		}
		http.NotFound(w, r)
	})
}
