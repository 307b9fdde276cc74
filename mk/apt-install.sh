#!/bin/sh
# Usage: apt-install.sh PACKAGE...
# Installs those of the packages that are missing, through sudo unless it runs as root. It starts
# no service, unless the host has a policy-rc.d of its own that says so.
set -eu
if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Install your system's counterparts of: $*" >&2
    exit 1
fi

for package; do
    shift
    # shellcheck disable=SC2016 # dpkg's own syntax
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
    trap 'as_root rm -f $policy' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin $policy
fi
echo "Installing $*"
as_root apt-get update -qq
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
