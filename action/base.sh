#!/usr/bin/env bash
# Gives the checkout its base branch, and the history between the two. Output: may-plan.
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

CDPATH='' cd "$(as_path "$INPUT_DIRECTORY")" 2>/dev/null || fail "'directory' names no directory of the checkout."
git rev-parse --verify --quiet HEAD >/dev/null 2>&1 || fail "There is no git checkout. Run actions/checkout first."
branch=$(base_branch)
[ -n "$branch" ] || fail "This event names no base branch. Run the Action on pull_request."
base=refs/remotes/origin/$branch

# The token is passed in the environment, so that neither a file nor a command line holds it. The empty value
# drops a header that actions/checkout has left, which would otherwise be sent as well.
fetch() {
  local key=http.$GITHUB_SERVER_URL/.extraheader n=${GIT_CONFIG_COUNT:-0} login
  login=$(printf 'x-access-token:%s' "$INPUT_TOKEN" | base64 | tr -d '\n')
  (
    export "GIT_CONFIG_KEY_$n=$key" "GIT_CONFIG_VALUE_$n="
    export "GIT_CONFIG_KEY_$((n + 1))=$key" "GIT_CONFIG_VALUE_$((n + 1))=Authorization: Basic $login"
    export GIT_CONFIG_COUNT=$((n + 2)) GIT_TERMINAL_PROMPT=0
    quoted git fetch --quiet --no-tags --no-recurse-submodules "$@" origin "+refs/heads/$branch:$base"
  ) || fail "The base branch could not be fetched. Give the job 'contents: read', or check out with 'fetch-depth: 0'."
}

# All of the history: in a part of it, git may take an older commit for the merge base.
if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
  fetch --unshallow
elif ! git show-ref --verify --quiet "$base"; then
  fetch
fi

# Under pull_request_target the checkout is of the base, in which nothing would seem to be raised.
head=$(event .pull_request.head.sha)
if [ -n "$head" ] && ! git merge-base --is-ancestor "$head" HEAD 2>/dev/null; then
  fail "The checkout lacks the pull request's commit. Run on pull_request, and give actions/checkout no 'ref'."
fi

if git config --get-regexp '^http\..*\.extraheader$' >/dev/null; then
  warn "The checkout holds a token that providers can read. Give actions/checkout 'persist-credentials: false'."
fi

# A guess, which decides only whether the cache is worth restoring.
fork=$(git merge-base HEAD "$base") || fail "The checkout shares no history with the base branch."
git diff --quiet "$fork" -- ':/*.tf' ':/*.tofu' ':/*.tf.json' ':/*.tofu.json' ':/*.hcl' \
  ':/*.terraform-version' ':/*.opentofu-version' ':/*.tool-versions' ||
  output may-plan true
