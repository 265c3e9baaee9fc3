#!/usr/bin/env bash
# Installs a release of tfbisect, or builds the Action's own checkout. Output: program.
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

for tool in git curl jq; do
  command -v "$tool" >/dev/null || fail "This runner has no $tool. Install it in an earlier step."
done
case $RUNNER_OS/$RUNNER_ARCH in
Linux/X64) platform=linux_amd64 ;;
Linux/ARM64) platform=linux_arm64 ;;
macOS/X64) platform=darwin_amd64 ;;
macOS/ARM64) platform=darwin_arm64 ;;
*) fail "The Action needs Linux or macOS, on X64 or ARM64. Change runs-on." ;;
esac
dir=$(scratch)

build() {
  command -v go >/dev/null || fail "Building tfbisect needs Go. Add actions/setup-go, or name a release in 'version'."
  GOWORK=off GOTOOLCHAIN=auto go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$dir/tfbisect" ./cmd/tfbisect
}

# The names are those in goreleaser.yml.
download() {
  local archive=tfbisect_$1_$platform.tar.gz sums=tfbisect_$1_SHA256SUMS file expected
  for file in "$sums" "$archive"; do
    curl -fsSL --retry 3 --connect-timeout 30 -o "$dir/$file" --url "${INPUT_DOWNLOAD_URL%/}/v$1/$file" ||
      fail "$file could not be downloaded. Check 'version' and 'download-url'."
  done
  expected=$(tr -d '\r' <"$dir/$sums" | awk -v name="$archive" '$2 == name { print $1 }')
  [ "$(sha256 <"$dir/$archive")" = "$expected" ] ||
    fail "$archive does not match its checksum in $sums, and was not unpacked. Check 'download-url', or run again."
  tar -xzf "$dir/$archive" -C "$dir" tfbisect
}

release='^v?([0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?)$'
if [[ ${INPUT_VERSION:-$INPUT_REF} =~ $release ]]; then
  download "${BASH_REMATCH[1]}"
elif [ "${INPUT_VERSION:-source}" = source ]; then
  build
else
  fail "'version' must be a release such as 1.2.3, or 'source'."
fi
output program "$dir/tfbisect"
