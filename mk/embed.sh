#!/bin/sh
# Usage: embed.sh VERSION [PATH=]FILE...
# Prints the C definitions that lib/base/embedded.h declares. A file that the build made gets a PATH.
set -eu
version=$1
shift

# git archive, and so `make dist`, puts the commit here: see .gitattributes.
# shellcheck disable=SC2016
commit='$Format:%H$'
case $commit in *[!0-9a-f]*) commit= ;; esac
if [ -e .git ] && commit=$(git rev-parse -q --verify HEAD 2>/dev/null); then
    git diff --quiet HEAD || commit=$commit-dirty
fi

echo '#include "base/embedded.h"'
echo "const char sb_version[] = \"$version\";"
echo "const char sb_commit[] = \"$commit\";"
echo 'const struct sb_embedded_file sb_embedded_files[] = {'
for file; do
    echo "{\"${file%%=*}\","
    file=${file#*=}
    od -An -v -to1 "$file" | sed 's/ /\\/g; s/.*/"&"/'
    echo ", $(wc -c <"$file")},"
done
echo '{0}};'
