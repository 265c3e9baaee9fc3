# shellcheck shell=bash
# What the steps of action.yml share. They keep to bash 3.2, which macOS has.
set -euo pipefail

# fail and warn take our own words only: the runner obeys commands that it finds in the log.
fail() {
  echo "::error title=tfbisect::$*"
  exit 1
}

warn() { echo "::warning title=tfbisect::$*"; }

# quoted runs a command whose output may hold other people's text, which the runner must not obey.
quoted() {
  local resume status=0
  resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$resume"
  "$@" 2>&1 || status=$?
  printf '\n::%s::\n' "$resume"
  return "$status"
}

output() { echo "$1=$2" >>"$GITHUB_OUTPUT"; }

# event prints a field of the event that started the workflow, or nothing.
event() { jq -r "($1) // empty" "$GITHUB_EVENT_PATH"; }

# base_branch prints the branch that this one is to be merged into.
base_branch() {
  event '.pull_request.base.ref // (.merge_group.base_ref | ltrimstr("refs/heads/")) // .repository.default_branch'
}

# as_path keeps a name that begins with a dash from being taken for a flag.
as_path() {
  case $1 in
  -* | "") echo "./$1" ;;
  *) printf '%s\n' "$1" ;;
  esac
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

scratch() { mktemp -d "$RUNNER_TEMP/tfbisect.XXXXXX"; }
