# What a careful person scripts: a binary search back from the newest release, with an init and
# a plan at each step. The newest is installed already, so it is only planned. Arguments: the
# configuration, and how many releases there are. Prints the first bad release and the number of probes.
set -eu
config=$1 newest=$(($2 - 1)) probes=0

crashes() {
  probes=$((probes + 1))
  terraform plan -input=false 2>&1 | grep -q 'panic: planted'
}

is_bad() {
  mkdir "$HOME/$1" && cd "$HOME/$1"
  sed "s/version = \"1.$newest.0\"/version = \"1.$1.0\"/" "$config/main.tf" >main.tf
  terraform init -input=false >/dev/null || exit 1
  crashes
}

cd "$config"
crashes
good=-1 bad=$newest
while [ $((bad - good)) -gt 1 ]; do
  middle=$(((good + bad) / 2))
  if is_bad "$middle"; then bad=$middle; else good=$middle; fi
done
echo "1.$bad.0 $probes"
