#!/bin/sh
# Usage: inside.sh ROOT PROGRAM [ARGUMENT...]
# Runs a program with ROOT as its root folder, and the host's /dev, /proc and /sys. The mounts are in
# a namespace of its own, so they need no privilege and end with it.
set -eu
mkdir -p "$1/dev" "$1/proc" "$1/sys" "$1/tmp"
# shellcheck disable=SC2016 # for the inner shell
TMPDIR=/tmp PATH=$PATH:/usr/sbin exec unshare --map-root-user --mount sh -ec '
    for folder in dev proc sys; do mount --rbind "/$folder" "$1/$folder"; done
    exec chroot "$@"' sh "$@"
