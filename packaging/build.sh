#!/usr/bin/env bash
# Builds the programs for glibc 2.28 in build-package/, and has assemble.py pack them in dist/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
work=$PWD/build-package
toolchain=$work/toolchain

if ! cmp -s packaging/conda.txt "$toolchain/conda.txt"; then
  micromamba create --quiet --yes --prefix "$toolchain" --override-channels --channel conda-forge \
    --file packaging/conda.txt
  # conda-forge lacks these. They are copied, since /usr/include must stay out of sight.
  cp --recursive /usr/include/{csv.h,LBFGS*} "$toolchain/include/"
  cp --no-dereference /usr/lib/x86_64-linux-gnu/libcsv.so* "$toolchain/lib/"
  cp --recursive /usr/share/grpc-proto "$toolchain/share/"
  cp packaging/conda.txt "$toolchain/"
fi
if ! cmp -s packaging/requirements.txt "$work/python/requirements.txt"; then
  python3 -m venv "$work/python"
  "$work/python/bin/pip" install --quiet --disable-pip-version-check \
    --requirement packaging/requirements.txt
  cp packaging/requirements.txt "$work/python/"
fi

PATH=$toolchain/bin:$PATH
cmake -S . -B "$work/cmake" -G Ninja -Wno-author --log-level=WARNING -DGRADPORT_TESTS=OFF \
  -DCMAKE_C_COMPILER=x86_64-conda-linux-gnu-gcc -DCMAKE_CXX_COMPILER=x86_64-conda-linux-gnu-g++ \
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_SCAN_FOR_MODULES=OFF \
  -DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed \
  -DCMAKE_PREFIX_PATH="$toolchain" -DCMAKE_IGNORE_PREFIX_PATH='/;/usr;/usr/local' \
  -DGRADPORT_PYARROW="$(echo "$work"/python/lib/*/site-packages/pyarrow)"
cmake --build "$work/cmake" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
  --target gradport-server gradport
rm -f dist/gradport-*
"$work/python/bin/python" packaging/assemble.py "$work" dist
