#!/usr/bin/env bash
# Installs this checkout of suitegate in the folder $1, where `start` then runs it. It writes nowhere else.
# Every package comes from a lock with hashes, and nothing is built.
set -euo pipefail
home="$1"
here="$(cd "$(dirname "$0")" && pwd)"
source="$here/../../.."
mkdir -p "$home"

# An image's settings for pip are meant for its own packages. Those that name an index or a certificate stay.
unset PIP_TARGET PIP_PREFIX PIP_ROOT PIP_NO_BINARY PIP_REQUIREMENT
export PIP_CONSTRAINT=/dev/null PIP_USER=0 PIP_REQUIRE_VIRTUALENV=0 PIP_ROOT_USER_ACTION=ignore
# -I keeps the checkout's files, and the image's PYTHONPATH, from standing in for pip and the packages.
pip=(-I -B -m pip install --quiet --disable-pip-version-check --no-cache-dir --require-hashes --no-deps --only-binary :all:)

python=""
for candidate in python3 python3.14 python3.13 python3.12 python3.11 "${RUNNER_TOOL_CACHE:-/none}"/Python/3.*/*/bin/python3; do
  if "$candidate" -I -B -c 'import sys, ensurepip, sqlite3, ssl; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    python="$candidate"
    break
  fi
done

# The tests keep the image's older Python. uv fetches one for suitegate that runs on any glibc since 2.17, and checks its hash.
if [ -z "$python" ]; then
  if python3 -I -B -m pip --version >/dev/null 2>&1; then
    python3 "${pip[@]}" --target "$home/uv" --requirement "$here/uv.txt"
    uv="$home/uv/bin/uv"
  elif ! uv="$(command -v uv)"; then
    echo "::error::suitegate needs Python 3.11 or newer, or else pip or uv to fetch one. Add one of them to the image, or give the input \`program\`."
    exit 2
  fi
  "$uv" python install --quiet --no-config --no-cache --no-bin --install-dir "$home/python" 3.13
  found=("$home"/python/cpython-3.13.*/bin/python3)
  python="${found[0]}"
fi

"$python" -I -B -m venv --clear "$home/venv"
"$home/venv/bin/python" "${pip[@]}" --no-compile --requirement "$here/requirements.txt"
packages=("$home"/venv/lib/python*/site-packages)
mkdir "${packages[0]}/suitegate"
cp -R "$source"/{__init__.py,__main__.py,api.py,core,depgraph,fakes,service,suites,workflows} "${packages[0]}/suitegate"

printf '#!/usr/bin/env bash\nexec %q -I -m suitegate "$@"\n' "$home/venv/bin/python" > "$home/start"
chmod +x "$home/start"
