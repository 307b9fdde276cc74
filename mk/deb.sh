#!/bin/sh
# Usage: deb.sh FOLDER VERSION MAINTAINER OUTPUT_FOLDER
# Packs the files that are installed below FOLDER/debian/simbench.
set -eu
umask 022
cd "$1"
root=debian/simbench

strip --strip-debug $root/usr/bin/simbench $root/usr/lib/libsimrt.a $root/usr/lib/libsimrt.so.*.*
gzip -9n $root/usr/share/man/man1/simbench.1

mkdir $root/DEBIAN
printf '%s\n' 'Source: simbench' '' 'Package: simbench' 'Architecture: any' >debian/control
linked=$(dpkg-shlibdeps -O $root/usr/bin/simbench $root/usr/lib/libsimrt.so.*.*)
echo 'activate-noawait ldconfig' >$root/DEBIAN/triggers
(cd $root && find usr -type f -print0 | sort -z | xargs -0 md5sum) >$root/DEBIAN/md5sums

# libcurl is loaded only for a URL, and libsimrt's users link hwloc.
cat >$root/DEBIAN/control <<END
Package: simbench
Version: $2
Architecture: $(dpkg --print-architecture)
Maintainer: $3
Installed-Size: $(du -sk --apparent-size $root/usr | cut -f 1)
Depends: ${linked#shlibs:Depends=}
Recommends: libcurl4, ca-certificates
Suggests: git, libhwloc-dev, openssh-client
Section: utils
Priority: optional
Description: benchmark and soak campaigns with verifiable archives
 simbench runs its own CPU and CUDA workloads or any command, judges each
 result, and leaves a checksummed archive that anyone can verify.
END
dpkg-deb --root-owner-group --build $root "$4"
