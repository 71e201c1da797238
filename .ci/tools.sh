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

# Usage: from_conda PROGRAM PACKAGE
#
# Each gets a folder of its own, so that their libraries need not agree.
from_conda() {
  [ -x "$tools/$2/bin/$1" ] ||
    micromamba create --yes --prefix "$tools/$2" --channel conda-forge "$2" >/dev/null
  CKPT_TEST_TOOLS+=:$tools/$2/bin
}

install_test_programs() {
  # The tests hold ckpt's diffs to git and patch, and answer its questions through script and tmux.
  # strace refuses it hard links. Database engines and version controls check what it has put back.
  from_debian git patch bsdutils tmux shellcheck strace iproute2 exfatprogs exfat-fuse python3-venv \
    sqlite3 sqlcipher rocksdb-tools postgresql mariadb-server-core mariadb-client mercurial git-lfs procps

  CKPT_TEST_TOOLS=$tools/python/bin:$(printf '%s:' /usr/lib/postgresql/*/bin)/usr/sbin
  from_conda pwsh powershell # Copilot runs hooks in it.
  from_conda weed seaweedfs  # It serves S3.
  from_conda redis-server redis-server
  from_conda mongod mongodb
  from_conda jj jujutsu
  # Reftables came with git 2.45.
  { git init -h || true; } 2>&1 | grep ref-format >/dev/null || from_conda git git
  python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install --quiet --disable-pip-version-check \
    duckdb==2.0.1 lmdb==3.0.0 plyvel==1.5.1 pymongo==4.20.3 django==5.2.20 'psycopg[binary]==3.3.11'
  export CKPT_TEST_TOOLS PATH=$PATH:$CKPT_TEST_TOOLS
}
