version: 2
project_name: tfbisect

builds:
  - main: ./cmd/tfbisect
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs/**/*, docs/*.md]

checksum:
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"

release:
  github:
    owner: tfbisect
    name: tfbisect
  prerelease: auto
