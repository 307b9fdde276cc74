#!/bin/sh
# Usage: bundle-libraries.sh BUNDLE LIBRARY_PATH PROGRAM...
# Copies the shared libraries that the programs need into BUNDLE/lib. The parts of libc belong to
# the host's loader, and NVIDIA's libraries to its driver, so those stay behind. LIBRARY_PATH is
# searched first, and may be empty.
set -eu
bundle=$1
library_path=${2:-${LD_LIBRARY_PATH-}}
shift 2

needs=$(LD_LIBRARY_PATH=$library_path ldd "$@")
if echo "$needs" | grep 'not found' >&2; then
    exit 1
fi

mkdir -p "$bundle/lib"
echo "$needs" | sed -n 's/^[[:space:]]*\([^ /]*\) => \(.*\) (0x.*/\1 \2/p' | sort -u |
    while read -r name path; do
        case $name in
        libc.so.* | libm.so.* | libdl.so.* | libpthread.so.* | librt.so.* | ld-linux*) ;;
        libcuda.so* | libnvidia-* | libcublas*) ;;
        *) install -m 644 "$path" "$bundle/lib/$name" ;;
        esac
    done
