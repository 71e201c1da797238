# shellcheck shell=bash
# Getting what the other scripts need. They source this from the top of the checkout.

tools=$PWD/target/programs

from_debian() {
  local package missing=() as_root=()
  for package; do
    dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Usage: cargo_for TARGET COMMAND [ARGUMENT...]
#
# Where rustup has not installed the target, its standard library is built from source.
cargo_for() (
  local target=$1 command=$2 version
  shift 2
  if [ ! -d "$(rustc --print target-libdir --target "$target")" ]; then
    version=$(rustc --version | cut -d ' ' -f 2)
    [ -d "$tools/rust-src-$version" ] ||
      micromamba create --yes --prefix "$tools/rust-src-$version" --channel conda-forge \
        "rust-src=$version" >/dev/null
    export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
    export __CARGO_TESTS_ONLY_SRC_ROOT=$tools/rust-src-$version/lib/rustlib/src/rust/library
  fi
  cargo "$command" --locked --target "$target" "$@"
)
