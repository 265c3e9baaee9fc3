# For a provider's repository, as .github/workflows/release-qa.yml.
name: release-qa

on:
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      TFBISECT_CACHE_LIMIT: 2GB
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false

      # Only the builds: saved runs hold logs, which do not belong in a shared cache.
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/tfbisect/builds
            ~/.cache/tfbisect/tfbisect-cache-format
          key: tfbisect-${{ matrix.shard }}-${{ github.run_id }}
          restore-keys: tfbisect-${{ matrix.shard }}-

      - name: Build the candidate and tfbisect
        run: |
          go build -o "$RUNNER_TEMP/candidate/" .
          go install github.com/tfbisect/tfbisect/cmd/tfbisect@latest

      - name: Allow the fence, for cases with apply or destroy
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - name: Check the cases
        run: |
          tfbisect check ./cases --candidate "$RUNNER_TEMP/candidate" \
            --shard "${{ matrix.shard }}/${{ strategy.job-total }}" \
            --format markdown >>"$GITHUB_STEP_SUMMARY"
