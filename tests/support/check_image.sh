#!/usr/bin/env bash
# Builds the Dockerfile with buildah, starts the image and asks it for /healthz. Run it as root.
# It needs no image registry: the base is Debian with its own Python, made by debootstrap.
set -euo pipefail
cd "$(dirname "$0")/../.."
export BUILDAH_ISOLATION=${BUILDAH_ISOLATION:-chroot} # works inside a container too, where cgroups may not
base=localhost/suitegate-base image=localhost/suitegate port=${PORT:-18000}
scratch=$(mktemp -d) containers=()
mkdir -m 755 "$scratch/signals"
finish() {
  touch "$scratch/signals/stop"
  wait
  ((${#containers[@]} == 0)) || buildah rm "${containers[@]}" >/dev/null
  rm -rf --one-file-system "$scratch"
}
trap finish EXIT

if ! buildah inspect --type image $base >/dev/null 2>&1; then
  debootstrap --variant=minbase --include=python3-venv,python-is-python3,ca-certificates bookworm "$scratch/base" >/dev/null
  containers+=("$(buildah from scratch)")
  buildah add --quiet "${containers[-1]}" "$scratch/base" /
  buildah config --env PATH=/usr/sbin:/usr/bin "${containers[-1]}"
  buildah commit --quiet "${containers[-1]}" $base
fi
# The build trusts the certificates that this machine does, as it must behind a package mirror.
printf '[global]\ncert = /etc/trusted.crt\n' >"$scratch/pip.conf"
buildah build --format docker --network host --pull-never --build-arg BASE=$base --tag $image \
  --volume "/etc/ssl/certs/ca-certificates.crt:/etc/trusted.crt:ro" --volume "$scratch/pip.conf:/etc/pip.conf:ro" .

containers+=("$(buildah from --pull-never $image)")
container=${containers[-1]}
setting() { buildah inspect --type image $image | python3 -c "import json, sys; c = json.load(sys.stdin)['Docker']['config']; print(*$1, sep='\n')"; }
mapfile -t start < <(setting "c['Entrypoint'] + c['Cmd']")
mapfile -t health < <(setting "c['Healthcheck']['Test'][1:]")
# GitHub's address is the service's own, so that nothing leaves this machine.
inside=(buildah run --network host --volume "$scratch/signals:/signals:ro"
  --env TINI_SUBREAPER=1 --env SUITEGATE_HOST=127.0.0.1 --env "SUITEGATE_PORT=$port"
  --env "SUITEGATE_GITHUB_URL=http://127.0.0.1:$port" --env SUITEGATE_REPOSITORY=acme/shop
  --env SUITEGATE_WEBHOOK_SECRET=for-this-check --env SUITEGATE_GITHUB_TOKEN=for-this-check "$container" --)
# buildah passes no signal on, so a shell inside stops the service.
"${inside[@]}" sh -c '"$@" & until [ -e /signals/stop ]; do sleep 0.2; done; kill $!; wait $!' sh "${start[@]}" &
service=$!
curl --silent --show-error --fail --retry 60 --retry-all-errors --retry-delay 1 "http://127.0.0.1:$port/healthz" 2>/dev/null
"${inside[@]}" "${health[@]}"
touch "$scratch/signals/stop"
wait $service
echo " The image works."
