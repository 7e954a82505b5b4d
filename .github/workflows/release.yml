# A tag such as v0.1.0 drafts a release with a wheel and an archive for each platform.
# Started by hand, it builds them and releases nothing.
name: release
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
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - name: The tag is the crate's version
        if: github.ref_type == 'tag'
        run: grep -Fqx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          manylinux: "2_28"
          args: --release --out wheels
          # The wheel's command needs Python, so the archive has a program of its own. Built in the
          # wheel's container, it needs only glibc 2.28.
          before-script-linux: cargo build --release --locked --target ${{ matrix.target }}
      - if: runner.os != 'Linux'
        run: cargo +stable build --release --locked --target ${{ matrix.target }}
      - name: Run the wheel and the program, and pack them
        env:
          NAME: cuxray-${{ matrix.target }}
          PROGRAM: target/${{ matrix.target }}/release/cuxray${{ runner.os == 'Windows' && '.exe' || '' }}
          ARCHIVE: ${{ runner.os == 'Windows' && 'zip' || 'gztar' }}
        run: |
          python -m pip install --no-index wheels/*.whl
          tools/packages/smoke "$(command -v cuxray)" "$PWD/fixtures/page/library.fatbin" "$(command -v python)"
          tools/packages/smoke "$PWD/$PROGRAM" "$PWD/fixtures/page/library.fatbin"
          tools/packages/bundle "$PROGRAM" "$NAME"
          python -c 'import shutil, sys; shutil.make_archive(*sys.argv[1:])' "dist/$NAME" "$ARCHIVE" . "$NAME"
          cp wheels/*.whl dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum cuxray* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes cuxray* SHA256SUMS
