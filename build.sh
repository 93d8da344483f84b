#!/usr/bin/env bash
# Builds basaltic-red into a virtual environment (.venv), and runs something with it.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: ./build.sh demo [TARGET RULE...]   run a few nights of a made-up gate, or check your own data
       ./build.sh test [PYTEST ARGS]      run the Go and Python tests; with arguments, only those of pytest
       ./build.sh bench [JOB...]          race Polars, DuckDB and pyarrow
       ./build.sh fuzz [TIME [TARGET...]] run each fuzz target, for 5m unless told otherwise
       ./build.sh wheel [ARCH...]         put an sdist and manylinux wheels into dist/: for x86_64 and aarch64
       ./build.sh install [EXTRAS]        only build, with extras such as test,lint
TEXT
  exit 2
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
python=$root/.venv/bin/python
library=$root/python/basaltic_red/libbasaltic_red.so

missing() {
  echo "build.sh: $1" >&2
  exit 2
}

check_tools() {
  "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    missing "Python 3.11 or later is needed. Install it (apt install python3 python3-venv), or name it in PYTHON"
  command -v go >/dev/null || missing "Go 1.26 or later is needed. Install it from https://go.dev/dl"
  command -v "$(go env CC | cut -d' ' -f1)" >/dev/null ||
    missing "a C compiler is needed. Install one (apt install build-essential, or xcode-select --install)"
}

install() {
  check_tools
  if ! "$python" -c "import pip" 2>/dev/null; then
    "${PYTHON:-python3}" -m venv --clear "$root/.venv" ||
      missing "Python's venv module is needed. Install it (apt install python3-venv)"
  fi

  # The flags are those of setup.py, which then finds everything compiled. pip hides the output of an
  # editable build, so Go's errors are brought out first. Go does nothing if no source has changed.
  local built=$root/build/library/libbasaltic_red.so
  local recipe=$root/.venv/installed-${1:-plain}
  [ -e "$built" ] || echo "Building basaltic-red. The first time takes a few minutes." >&2
  (cd "$root" && CGO_ENABLED=1 go build -buildmode=c-shared -buildvcs=false -trimpath -ldflags='-s -w' -o "$built" ./native)

  if ! cat "$root"/{pyproject.toml,setup.py} | cmp -s - "$recipe"; then
    "$python" -m pip install --quiet --disable-pip-version-check --editable "$root${1:+[$1]}"
    cat "$root"/{pyproject.toml,setup.py} >"$recipe"
  fi
  if ! cmp -s "$built" "$library"; then
    rm -f "$library" # A process that has the old one loaded keeps it.
    cp "$built" "$library"
  fi
}

# go test -fuzz would instrument every dependency too, and then try a tenth as many inputs.
fuzz() {
  local time=${1:-5m} names package binary target ran=
  shift || true
  names=$(IFS='|' && echo "${*:-.*}")
  for package in $(cd "$root/native/internal" && grep -rl --include='*_test.go' '^func Fuzz' -- * | sed 's|/[^/]*$||' | sort -u); do
    binary=$root/build/${package##*/}.test
    cd "$root/native/internal/$package"
    go test -c -trimpath -gcflags='basalticred/...=-d=libfuzzer' -o "$binary"
    for target in $("$binary" -test.list "^Fuzz($names)$"); do
      echo "$target"
      ran=yes
      "$binary" -test.run NONE -test.fuzz "^$target$" -test.fuzztime "$time" \
        -test.fuzzminimizetime 20x -test.fuzzcachedir "$root/build/corpus"
    done
  done
  for target in $(sed -nE "s/^def fuzz_($names)\(data\):/\1/p" "$root/tests/fuzz_targets.py" | xargs); do
    echo "fuzz_$target"
    ran=yes
    install test,fuzz
    "$python" "$root/tests/fuzz.py" "$target" "$time"
  done
  [ -n "$ran" ] || missing "no fuzz target is named $*. Leave out the prefix, as in: fuzz 5m CSV odcs"
}

# The system's compiler would tie the library to the system's glibc. Zig links against an old one, for any processor.
wheels() {
  local work=$root/build/wheels arch goarch zig audit
  [ $# -gt 0 ] || set -- x86_64 aarch64
  for arch; do
    [[ $arch =~ ^(x86_64|aarch64)$ ]] || missing "wheels are for x86_64 and aarch64, and not for $arch"
  done

  install wheel
  zig=$("$python" -c 'import ziglang; print(ziglang.__path__[0])')/zig
  rm -rf "$work"
  mkdir -p "$root/dist"
  "$python" -m build --sdist --outdir "$work" "$root"
  for arch; do
    [ "$arch" = x86_64 ] && goarch=amd64 || goarch=arm64
    # Each is built from the sdist, so that nothing that lies about in the checkout gets in.
    GOOS=linux GOARCH=$goarch GOAMD64=v1 GOARM64=v8.0 _PYTHON_HOST_PLATFORM=manylinux_2_17_$arch \
      CC="'$zig' cc -target $arch-linux-gnu.2.17" \
      "$python" -m pip wheel --disable-pip-version-check --no-deps --no-cache-dir --wheel-dir "$work" "$work"/*.tar.gz
    # auditwheel names the oldest glibc that would do. Its repair --plat knows no other processor than this one.
    audit=$("$python" -m auditwheel show "$work"/*_"$arch".whl)
    echo "$audit"
    [[ ${audit//$'\n'/ } =~ following\ platform\ tag:\ \"manylinux_2_(5|12|17)_$arch\" ]] ||
      missing "the wheel for $arch does not pass auditwheel as manylinux_2_17"
  done
  cp "$work"/*.{whl,tar.gz} "$root/dist"
}

command=${1:-}
shift || true
case $command in
demo)
  install demo
  "$python" "$root/tests/benchmarks/demo.py" "$@"
  ;;
test)
  install test
  cd "$root"
  if [ $# = 0 ]; then
    go test -trimpath ./native/...
    set -- --numprocesses=auto --maxprocesses=4
  fi
  "$python" -m pytest --quiet "$@"
  ;;
bench)
  install bench
  "$python" "$root/tests/benchmarks/run.py" "$@"
  ;;
fuzz) fuzz "$@" ;;
wheel) wheels "$@" ;;
install) install "$@" ;;
*) usage ;;
esac
