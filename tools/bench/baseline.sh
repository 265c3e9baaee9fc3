# What a careful person scripts: a binary search back from the newest release, with an init and a plan at each
# step. The newest is installed already, so it is only planned. Arguments: the configuration, what a bad plan
# prints, and the releases from the oldest. Prints the first bad release and the number of probes.
set -eu
config=$1 symptom=$2 probes=0
shift 2
releases=$*

release() { echo "$releases" | cut -d ' ' -f "$1"; }

fails() {
  probes=$((probes + 1))
  terraform plan -input=false -no-color 2>&1 | grep -q "$symptom"
}

is_bad() {
  mkdir "$HOME/$1" && cd "$HOME/$1"
  sed "s/version = \"$newest\"/version = \"$1\"/" "$config/main.tf" >main.tf
  [ ! -e "$config/terraform.tfstate" ] || cp "$config/terraform.tfstate" .
  terraform init -input=false >/dev/null || exit 1
  fails
}

newest=$(release $#)
cd "$config"
fails
good=0 bad=$#
while [ $((bad - good)) -gt 1 ]; do
  middle=$(((good + bad) / 2))
  if is_bad "$(release $middle)"; then bad=$middle; else good=$middle; fi
done
echo "$(release $bad) $probes"
