# shellcheck shell=bash
# With the target named, these flags do not reach build scripts and macros, which cannot be static.
target=$(rustc --print host-tuple)
case $target in
  # At a fixed address, the binary starts sooner; build.rs says why.
  *-linux-*) export RUSTFLAGS="-C target-feature=+crt-static -C relocation-model=static" ;;
  *-windows-*) export RUSTFLAGS="-C target-feature=+crt-static" ;;
esac
