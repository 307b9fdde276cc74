#!/bin/sh
# Usage: bundle-glibc.sh BUNDLE LIMIT [FILE...]
# Says which glibc the bundle needs, together with the files that its program carries inside. If
# LIMIT is not empty and a file needs a later glibc, it removes the bundle and fails.
set -eu
bundle=$1
limit=$2
shift 2

# Lines of VERSION FILE. GLIBC_ABI_DT_RELR is the name of a format that came with 2.36; any other
# name that is not a number counts as later than all.
needs=$(find "$bundle" "$@" -type f | while read -r file; do
    [ "$(head -c 4 "$file" | tail -c 3)" = ELF ] || continue
    versions=$(LC_ALL=C readelf --wide --version-info "$file")
    echo "$versions" | sed -n 's/GLIBC_ABI_DT_RELR/GLIBC_2.36/; s/.* Name: GLIBC_\([^ ]*\) .*/\1/p' |
        sort -V | tail -n 1 | while read -r version; do echo "$version $file"; done
done)

too_new=$(printf '%s\n' "$needs" "$limit ~" | sort -s -V -k 1,1 | sed '0,/ ~$/d')
if [ -n "$limit" ] && [ -n "$too_new" ]; then
    echo "$too_new" | sed "s/\([^ ]*\) \(.*\)/\2 needs glibc \1, but the limit is $limit./" >&2
    rm -rf "$bundle"
    exit 1
fi
newest=$(echo "$needs" | cut -d ' ' -f 1 | sort -V | tail -n 1)
echo "$bundle holds $(du -sk "$bundle" | cut -f 1) KiB and needs glibc $newest or later."
