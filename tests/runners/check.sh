#!/usr/bin/env bash
# Runs the written workflows with act, and a shard in an image like CUDA's, with no network but loopback.
# It needs root, micromamba, debootstrap and the test extra. What it installs stays in the folder $1, by default .tools/runners.
set -euo pipefail
cd "$(dirname "$0")/../.."
export RUNNER_PARTS="${1:-$PWD/.tools/runners}"
parts="$RUNNER_PARTS"
mkdir -p "$parts"

conda() { [ -d "$1" ] || micromamba create --yes --quiet --channel conda-forge --prefix "$@"; }
conda "$parts/act" act=0.2.87
conda "$parts/python" python=3.13 pip
[ -d "$parts/image" ] || debootstrap --variant=minbase bullseye "$parts/image" >/dev/null
conda "$parts/image/opt/python" python=3.10 pip pytest
# It stands in for the Python that uv would fetch from github.com.
[ -f "$parts/python.tar.gz" ] || tar -C "$parts" -cf - python | gzip -1 > "$parts/python.tar.gz"
"$parts/python/bin/python" -m pip download --quiet --no-deps --only-binary :all: --dest "$parts/wheels" \
  --platform={manylinux2014,manylinux_2_{17,24,26,27,28}}_"$(uname -m)" \
  --requirement service/action/install/requirements.txt --requirement service/action/install/uv.txt

exec unshare --net bash -c 'ip link set lo up && exec pytest -q tests/runners "$@"' pytest "${@:2}"
