#!/usr/bin/env bash
# Writes the job summary and the comment, and fails unless the verdict passes. Output: verdict.
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

output verdict untestable # until this script has reached its end
verdict=untestable
[ "$INPUT_OUTCOME" != success ] || verdict=$INPUT_VERDICT
case $verdict in
clean) sentence="The upgrades bring nothing new." ;;
unchanged) sentence="No dependency is raised." ;;
regressed) sentence="An upgrade regressed." ;;
*) sentence="The pull request could not be judged." ;;
esac

dir=$(scratch)
marker="<!-- tfbisect $(sha256 <<<"$INPUT_NAME") -->"
commit=$(event .pull_request.head.sha)
number=$(event .pull_request.number)

heading() {
  echo "$marker"
  echo "**tfbisect:** $sentence Commit ${commit:-$GITHUB_SHA}," \
    "[summary and log]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID)."
  echo
  # Within <pre>, GitHub reads neither Markdown nor mentions.
  [ "$INPUT_NAME" = . ] || jq -nr '@html "<pre>\(env.INPUT_NAME | gsub("[[:cntrl:]]"; " "))</pre>\n"'
}

# api METHOD URL [CURL_ARG...] keeps the token off the command line.
api() {
  curl -fsS --max-time 60 -X "$1" --url "$2" "${@:3}" -H 'Content-Type: application/json' \
    -H 'Accept: application/vnd.github+json' -H @<(printf 'Authorization: Bearer %s\n' "$INPUT_TOKEN")
}

# own_comment prints the id of the comment that this token wrote with this marker, if any.
own_comment() {
  local me page=1 id
  # REST's /user refuses a workflow's token: https://github.com/marocchino/sticky-pull-request-comment/pull/332
  api POST "$GITHUB_GRAPHQL_URL" --retry 2 -d '{"query": "{viewer {login}}"}' -o "$dir/reply" || return
  me=$(jq -er .data.viewer.login "$dir/reply") || return
  while true; do
    api GET "$issues/$number/comments?per_page=100&page=$page" --retry 2 -o "$dir/reply" || return
    id=$(jq -r --arg me "$me" --arg marker "$marker" \
      'first(.[] | select(.user.login == $me and (.body // "" | startswith($marker))) | .id)' "$dir/reply") || return
    if [ -n "$id" ] || [ "$(jq length "$dir/reply")" -lt 100 ]; then
      echo "$id"
      return
    fi
    page=$((page + 1))
  done
}

comment() {
  local issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues id
  id=$(own_comment) || return
  # An answer at the limit of a comment leaves no room for the heading, and is not cut: that could end a fence.
  [ "$(wc -c <"$dir/body")" -le 65536 ] || heading >"$dir/body"
  jq -Rs '{body: .}' "$dir/body" >"$dir/request" || return
  if [ -n "$id" ]; then
    api PATCH "$issues/comments/$id" --retry 2 --data-binary "@$dir/request" -o "$dir/reply"
  elif [ "$verdict" != unchanged ]; then
    # No retry, which could post twice.
    api POST "$issues/$number/comments" --data-binary "@$dir/request" -o "$dir/reply"
  fi
}

heading >"$dir/body"
[ -z "$INPUT_MARKDOWN" ] || cat "$INPUT_MARKDOWN" >>"$dir/body"
cat "$dir/body" >>"$GITHUB_STEP_SUMMARY"
if [ "$INPUT_COMMENT" = true ] && [ -n "$number" ]; then
  comment || warn "The comment was not written, so see the job summary." \
    "It needs 'pull-requests: write', which a fork's pull request never has."
fi

output verdict "$verdict"
[ "$verdict" = clean ] || [ "$verdict" = unchanged ] || fail "$sentence See the job summary, and the log above."
