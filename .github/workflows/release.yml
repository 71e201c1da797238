name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal
      - run: pipx install maturin
      - run: packaging/wheel
      - name: Put the wheel's binary beside it
        run: |
          target=$(rustc --print host-tuple)
          binary=ckpt${{ runner.os == 'Windows' && '.exe' || '' }}
          "target/$target/dist/$binary" --version
          tar -czf "target/dist/ckpt-$target.tar.gz" LICENSE -C "target/$target/dist" "$binary"
      - if: runner.os != 'Windows'
        run: packaging/try target/dist/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist/

  # A person looks at the draft, and publishes it.
  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
