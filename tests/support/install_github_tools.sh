#!/usr/bin/env bash
# Installs what the GitHub tests check against into .tools/: GitHub's OpenAPI description, and actionlint.
# zizmor comes with the [test] extra.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"
mkdir -p "$tools"

if [ ! -f "$tools/api.github.com.json" ]; then
  scratch="$(mktemp -d)"
  trap 'rm -rf "$scratch"' EXIT
  # The package unpacks to 400 MB, of which one file is needed.
  (cd "$scratch" && npm pack --silent @octokit/openapi@24.0.0 >/dev/null)
  tar -xzf "$scratch"/*.tgz -C "$scratch" package/generated/api.github.com.json
  mv "$scratch/package/generated/api.github.com.json" "$tools/"
fi

if ! command -v actionlint >/dev/null && [ ! -x "$tools/actionlint/bin/actionlint" ]; then
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$tools/actionlint" --channel conda-forge actionlint=1.7.12
  else
    echo "actionlint is not on PATH, and micromamba is not there to install it: its tests will be skipped." >&2
  fi
fi
