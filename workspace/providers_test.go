package workspace

import (
	"fmt"
	"testing"
)

func describeProviders(s *Snapshot) (list []string) {
	for _, p := range s.Providers {
		list = append(list, fmt.Sprintf("%s %s %v %s", p.Addr, p.LocalName, p.Locked, p.Constraints))
	}
	return list
}

func TestProviders(t *testing.T) {
	s := snapshot(t, Options{Dir: directory(t, files{
		"main.tf": `terraform {
			  required_providers {
			    cloud = { source = "Example.com/Acme/sky", version = "1.0.0" }
			    old   = "~> 2.0"
			  }
			}
			provider "old" { version = "!= 2.1.0" }
			resource "cloud_vm" "a" {}
			resource "cloud_vm" "b" { provider = cloud }
			resource "terraform_data" "c" {}
			check "c" {
			  data "http" "d" {}
			}
			module "m" {
			  source    = "./gone"
			  providers = { sky.west = cloud }
			}`,
		"override.tf": `terraform {
			  required_providers {
			    cloud = { source = "example.com/acme/sky", version = ">= 1.1" }
			  }
			}
			resource "cloud_vm" "b" { provider = "old.west" }
			module "m" { source = "./m" }`,
		"m/main.tf.json": `{"terraform": {"required_providers": {"sky": {"source": "example.com/acme/sky", "version": "< 2", "configuration_aliases": ["sky.west"]}}},
			"resource": {"x_vm": {"e": {"provider": "sky.west"}}, "cloud_vm": {"a": {}}}}`,
		lockFileName: `provider "example.com/acme/sky" { version = "1.2.0" }` + "\n" + `provider "registry.terraform.io/a/unused" { version = "1.0.0" }`,
		stateName: stateWith(
			`{"instances":[{"index_key":0},{"index_key":0,"deposed":"1"},{"index_key":"a\"].${b}"}],"module":"module.gone[\"x.y\"]","mode":"managed","type":"t_t","name":"s",
			  "provider":"module.gone.provider[\"registry.terraform.io/acme/left\"].alias"}`,
			`{"mode":"data","type":"old_x","name":"s","provider":"provider.old","instances":[{}]}`),
	})}, Tools{})
	same(t, "providers", describeProviders(s), []string{
		"example.com/acme/sky cloud 1.2.0 >= 1.1,< 2", "registry.terraform.io/acme/left left <nil> ",
		"registry.terraform.io/hashicorp/cloud cloud <nil> ", "registry.terraform.io/hashicorp/http http <nil> ",
		"registry.terraform.io/hashicorp/old old <nil> ~> 2.0,!= 2.1.0",
	})
	same(t, "resources", s.Resources(), []string{`module.gone["x.y"].t_t.s[0]`, `module.gone["x.y"].t_t.s["a\"].$${b}"]`})
	same(t, "count", s.ResourceCount, 6)
	same(t, "UsesCwd", s.UsesCwd, false)
	for address, want := range map[string]string{
		"cloud_vm.a[0]": "sky", "cloud_vm.b": "old", `module.m["a.b"].cloud_vm.a`: "cloud", "module.m.x_vm.e": "sky", "x_vm.e": "sky",
		"data.http.d": "http", "data.old_x.s": "old", s.Resources()[1]: "left", "t_t.s (deposed object 1)": "left",
		"provider.cloud": "sky", "provider.sky.west": "sky", `module.m.provider["example.com/acme/sky"].west`: "sky",
		"terraform_data.c": "", "cloud_vm.unknown": "", "module.m": "", "data.x": "", "": "",
	} {
		addr, ok := s.ProviderOf(address)
		if addr.Type != want || ok != (want != "") {
			t.Errorf("ProviderOf(%q) = %q, %v; want %q", address, addr.Type, ok, want)
		}
	}
}
