#!/usr/bin/env bash
# Puts the programs of build/bin in .pack/, with the shared libraries that another Linux may lack.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/bin" "$stage/lib"

for program in build/bin/*; do
  copy=$stage/bin/${program##*/}
  strip -o "$copy" "$program"
  # Unlike LD_LIBRARY_PATH, this keeps the libraries away from Python and its packages. Unlike a
  # RUNPATH, it also serves the libraries' own needs.
  patchelf --force-rpath --set-rpath "\$ORIGIN/../lib" "$copy"
done

# The C and C++ runtimes must be the other machine's own, since its drivers need them. So must MPI,
# which has to match that machine's launcher.
find build/bin -type f ! -name '*-mpi' -exec ldd {} + | awk '$2 == "=>" && $1 !~ /^lib(c|m|gcc_s|stdc\+\+)\.so/ { print $3 }' |
  sort -u | xargs cp --dereference --target-directory "$stage/lib"

rm -rf .pack
mkdir .pack
tar -czf .pack/programs.tar.gz -C "$stage" bin lib
cp tests/bench/run_packed.sh .pack/run
du -sh .pack
