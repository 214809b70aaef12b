#!/bin/sh
# bitcensus. A gzipped tar of the Deno runtime and the program follows this script; the first run unpacks it.
set -eu
fail() {
  echo "bitcensus: $1. Set BITCENSUS_CACHE_DIR to a private, writable folder" >&2
  exit 1
}
cache=${XDG_CACHE_HOME:-${HOME:-/nonexistent}/.cache}
# sudo may keep the caller's home, where root must leave nothing.
if [ -d "${HOME:-}" ] && [ ! -O "$HOME" ] && [ "$(id -u)" = 0 ]; then cache=~root/.cache; fi
root=${BITCENSUS_CACHE_DIR:-${CACHE_DIRECTORY:-$cache/bitcensus}}
dir=$root/@DIGEST@
export DENO_DIR="$dir/cache" DENO_NO_UPDATE_CHECK=1 DENO_NO_PACKAGE_JSON=1
[ -d "$dir" ] || (umask 077 && mkdir -p "$dir") 2>/dev/null || fail "Cannot create $dir"
[ -O "$dir" ] && [ ! -L "$dir" ] || fail "Will not run code from $dir, which is not this user's own"
if [ ! -f "$dir/bitcensus.js" ] || [ ! -f "$dir/deno" ]; then
  # Each copy unpacks apart and renames, so two that start at once both find whole files.
  work=$(mktemp -d "$dir/unpack.XXXXXX") || fail "Cannot write in $dir"
  if ! tail -n +@PAYLOAD_LINE@ "$0" | tar -xzof - -C "$work"; then
    rm -rf "$work"
    fail "Cannot unpack into $dir: the disk is full, or this file is damaged"
  fi
  sync "$work"/*
  # The program goes last: once it is there, so are its threads' files.
  mv -f "$work/deno" "$work"/bitcensus-*.js "$work/bitcensus.js" "$dir/"
  rmdir "$work"
  # A process that has to analyse a file keeps over 100 MB of that memory, and a confined one cannot save the result.
  "$dir/deno" cache --quiet --no-config --no-lock --no-remote "$dir"/bitcensus*.js 2>/dev/null || true
fi
[ -x "$dir/deno" ] || fail "Cannot run programs from $dir"
exec "$dir/deno" run --no-config --no-lock --no-remote --no-prompt @FLAGS@ "$dir/bitcensus.js" "$@"
