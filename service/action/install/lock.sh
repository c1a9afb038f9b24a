#!/usr/bin/env bash
# Writes the Action's two locks. Run it after a change to `dependencies` in pyproject.toml; it needs uv.
# With --upgrade it also takes newer releases.
set -euo pipefail
cd "$(dirname "$0")"
options=(--quiet --universal --generate-hashes --no-header --no-annotate --no-config "$@")
uv pip compile "${options[@]}" --python-version 3.11 --output-file requirements.txt ../../../pyproject.toml
echo uv | uv pip compile "${options[@]}" --python-version 3.8 --output-file uv.txt -
