# shellcheck shell=bash
# With the target named, these flags do not reach build scripts and macros, which cannot be static.
target=$(rustc --print host-tuple)
# A profile cannot drop the lower levels that it inherits for single crates.
export RUSTFLAGS="-C opt-level=3"
case $target in
  # At a fixed address, the binary starts sooner; build.rs says why.
  *-linux-*) RUSTFLAGS+=" -C target-feature=+crt-static -C relocation-model=static" ;;
  *-windows-*) RUSTFLAGS+=" -C target-feature=+crt-static" ;;
esac
