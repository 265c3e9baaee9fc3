# For a repository of Terraform configurations, as .github/workflows/upgrade.yml.
name: upgrade

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write

jobs:
  judge:
    if: contains(fromJSON('["renovate[bot]", "dependabot[bot]"]'), github.event.pull_request.user.login)
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        root: [envs/staging, envs/production]
    env:
      ROOT: ${{ matrix.root }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the old versions are read from the base branch
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - run: go install github.com/tfbisect/tfbisect/cmd/tfbisect@latest

      # Log in here as your plan job does. Read-only credentials are enough.

      # A root module in which nothing is raised is compared with the newest releases instead, and must not fail the job.
      - name: Judge the upgrade
        run: |
          code=0
          tfbisect upgrade "$ROOT" --format json >answer.json || code=$?
          if [ "$(jq .under_way answer.json)" = false ]; then exit 0; fi
          tfbisect report --format markdown >answer.md
          exit "$code"

      - name: Comment
        if: ${{ !cancelled() && hashFiles('answer.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          test -s answer.md || exit 0
          { echo "## $ROOT"; cat answer.md; } | gh pr comment "$NUMBER" --body-file -
