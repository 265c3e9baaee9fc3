name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # apidiff needs the released commit
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow the user namespaces that the fence needs
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # The Action, built from this checkout, on a directory that has nothing to raise.
  action:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: ./
        id: tfbisect
        with:
          directory: testdata/demo
          version: source
          comment: false
      - run: test "$VERDICT" = unchanged
        env:
          VERDICT: ${{ steps.tfbisect.outputs.verdict }}

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go build ./...
      - run: go vet ./...
      - run: go test -short ./...
      # The whole-program tests give tfbisect a Unix environment. This one downloads Terraform.
      - name: The main scenario
        if: runner.os == 'macOS'
        run: go test -run '^TestMainScenario$' ./cmd/tfbisect
