#!/usr/bin/env bash
# Usage: check.sh PYTHON [wheel] [sdist] [git] [FILE.whl]
# Installs cuspid in each of these ways into a clean environment outside the checkout, and uses it there.
# The wheel and the sdist are made from the working tree and left in dist/. The git URL gives the last commit.
set -euo pipefail

python=$1
shift
caller=$PWD
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d -t "cuspid check.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$checkout/examples" .
cp -r "$checkout/tests/distribution/exceptions" examples
unset PYTHONPATH CUDA_PATH CUDA_HOME CUSPID_DEVICE
export XDG_CACHE_HOME=$work/cache PIP_CACHE_DIR=${PIP_CACHE_DIR:-$HOME/.cache/pip} PIP_DISABLE_PIP_VERSION_CHECK=1

# Makes the folder `env` a new environment with these requirements.
environment() {
  rm -rf env
  "$python" -m venv env
  env/bin/python -m pip install --quiet "$@"
}

# Sets `made` to a new wheel or sdist.
package() {
  environment build
  env/bin/python -m build -qq "--$1" --outdir "$1" "$checkout"
  made=$(echo "$work/$1"/*)
  install -D -t "$checkout/dist" "$made"
}

use() {
  CUSPID_DEVICE=cpu env/bin/python examples/saxpy.py
  env/bin/python "$checkout/tests/distribution/use_compilers.py" "$1"
}

build_against_the_package() {
  env/bin/python -m pip install --quiet cmake ninja mypy "$(grep '^nanobind' "$checkout/requirements-dev.txt")"
  site=$(env/bin/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
  for project in cmake_project extension exceptions; do
    PATH=$work/env/bin:$PATH cmake -G Ninja -S "examples/$project" -B "$project" --log-level=WARNING \
      --no-warn-unused-cli -DPython_EXECUTABLE="$work/env/bin/python" -DCMAKE_PREFIX_PATH="$site/cuspid;$site/nanobind"
    env/bin/ninja -C "$project" --quiet
  done
  [ "$(CUSPID_DEVICE=cpu cmake_project/saxpy)" = 5 ]
  CUSPID_DEVICE=cpu PYTHONPATH=extension env/bin/python "$checkout/tests/distribution/use_extension.py"
  CUSPID_DEVICE=cpu exceptions/exceptions
  env/bin/python -m mypy --strict examples/saxpy.py
  env/bin/python -m mypy.stubtest cuspid --allowlist "$checkout/stubgen/allowlist.txt" --ignore-unused-allowlist
}

for way in "$@"; do
  echo "== $way, on $("$python" -V)"
  case $way in
    wheel) package wheel; environment "${made}[cu13]"; use 13; build_against_the_package ;;
    sdist) package sdist; environment "${made}[cu12]"; use 12 ;;
    git) environment "cuspid[cu13] @ git+file://localhost${checkout// /%20}"; use 13 ;;
    *.whl) environment "$(cd "$caller" && realpath "$way")[cu13]"; use 13; build_against_the_package ;;
    *) echo "'$way' is not wheel, sdist, git or a wheel's file" >&2; exit 2 ;;
  esac
done
