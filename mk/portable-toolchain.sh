#!/bin/sh
# Usage: portable-toolchain.sh FOLDER GLIBC
# Installs into FOLDER a compiler for that version of glibc, and the libraries that simbench needs.
set -eu
folder=$1
if ! command -v micromamba >/dev/null; then
    echo "The portable bundle's compiler comes from conda-forge: install micromamba." \
        "'make bundle' needs none, and runs on this host's glibc or a later one." >&2
    exit 1
fi
machine=$(uname -m)
platform=linux-${machine#x86_}

# A library remembers its prefix, and looks there for settings and plugins. On a node, the folder of
# this build might be anyone's to write. GCC 12 serves every toolkit from CUDA 12.0 on. hwloc brings
# libxml2, whose usual build brings 30 MB of ICU.
CONDA_OVERRIDE_GLIBC=$2 CONDA_OVERRIDE_CUDA='' MAMBA_PINNED_PACKAGES='icu<0' \
    micromamba create --quiet --yes --prefix "$folder" --relocate-prefix /nonexistent \
    --override-channels --channel conda-forge "sysroot_$platform=$2" "gxx_impl_$platform=12" \
    'libhwloc=2' 'libopenssl-static=3' 'liburing=2' 'pcre2=10' check

cd "$folder"
ln -sf "$machine-conda-linux-gnu-gcc" bin/cc
ln -sf "$machine-conda-linux-gnu-g++" bin/c++

# It asks for libxml2's headers, which simbench does not use.
sed -i '/^Requires.private/d' lib/pkgconfig/hwloc.pc

# So libcrypto is linked into the program, and the host's libcurl still gets the host's own.
rm -f lib/libcrypto.so

# conda-forge lacks these two libraries, which ask little of glibc. Of OpenCL, libcurl and uthash, only
# the headers are used.
host_header() {
    echo "#include <$1>" | $CC -M -x c - | tr ' ' '\n' | grep -m 1 "/$1\$"
}
for header in cjson/cJSON.h csv.h CL/cl.h curl/curl.h uthash.h; do
    path=$(host_header $header)
    ln -sfn "${path%"$header"}${header%/*}" include/
done
for library in cjson csv; do
    path=$(realpath -e "$($CC -print-file-name=lib$library.so)")
    cp -P "${path%/*}/lib$library".so* lib/
done
printf '%s\n' 'Name: libcjson' "Description: The host's" 'Version: 1' \
    "Cflags: -I$folder/include/cjson" 'Libs: -lcjson' >lib/pkgconfig/libcjson.pc
