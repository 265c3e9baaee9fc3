#!/usr/bin/env bash
# Runs tfbisect. This is the one step that runs providers, and it is given no token.
# Outputs: verdict, report, markdown, cache-key.
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

dir=$(scratch)
export TFBISECT_CACHE_DIR=$RUNNER_TEMP/tfbisect-cache
export TFBISECT_CACHE_LIMIT=${TFBISECT_CACHE_LIMIT:-4GB}
GITHUB_BASE_REF=$(base_branch)
export GITHUB_BASE_REF

# Providers get neither the runner's tokens nor the files by which a step instructs the later ones.
export -n ACTIONS_RUNTIME_TOKEN GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY
[ "$INPUT_OIDC" = true ] || export -n ACTIONS_ID_TOKEN_REQUEST_TOKEN ACTIONS_ID_TOKEN_REQUEST_URL

args=(upgrade "$(as_path "$INPUT_DIRECTORY")" --changed-only --format json)
while IFS=$' \t\r' read -r line; do
  [ -z "$line" ] || args+=("$line")
done <<<"$INPUT_ARGS"

# save FILE ARG... runs tfbisect, and keeps its answer.
save() { "$INPUT_PROGRAM" "${@:2}" >"$dir/$1"; }

status=0
quoted save answer.json "${args[@]}" || status=$?

# An exit code counts only if the answer agrees: a crash exits with 2 as well, and --help with 0.
verdict=untestable
if jq -es 'length == 1 and .[0].format_version' "$dir/answer.json" >/dev/null 2>&1; then
  output report "$dir/answer.json"
  verdict=$(jq -r --argjson status "$status" '
    [(.roots // [.])[].upgrades[]?.status] as $all
    | if $status == 2 and any($all[]; . == "regressed") then "regressed"
      elif $status != 0 or any($all[]; . != "clean") then "untestable"
      elif $all == [] then "unchanged"
      else "clean" end' "$dir/answer.json")
  run=$(jq -r '.run // empty' "$dir/answer.json")
  if [ -n "$run" ]; then
    quoted save answer.md report "$run" --format markdown || fail "The answer could not be printed: see the log."
    output markdown "$dir/answer.md"
  fi
fi

# The key names the set of builds, so that the same set is not saved twice.
builds=$(cd "$TFBISECT_CACHE_DIR/builds" 2>/dev/null && find . -type f | LC_ALL=C sort) || true
[ -z "$builds" ] || output cache-key "tfbisect-builds-$RUNNER_OS-$RUNNER_ARCH-$(sha256 <<<"$builds")"
output verdict "$verdict"
