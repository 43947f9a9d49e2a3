# Builds every package of a release and tries each on its own platform. It publishes nothing:
# the packages are the run's artifact "dist".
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
  portable:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: python -m pip install -r release/requirements.txt
      - run: npm ci --prefix bindings/node --ignore-scripts
      - run: python -m release portable
      - uses: actions/upload-artifact@v4
        with:
          name: part-portable
          path: dist

  platform:
    needs: portable
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      # The vectors are exact bytes, so Windows must not change their line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Give OpenSSL a Perl that can configure it
        if: runner.os == 'Windows'
        run: echo 'OPENSSL_SRC_PERL=C:/Strawberry/perl/bin/perl.exe' >> "$GITHUB_ENV"
      - run: python -m pip install -r release/requirements.txt
      - run: cargo test --locked --package kpart --lib --test vectors --test recorded --test properties
      - run: python -m release "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: part-${{ matrix.target }}
          path: dist
      - uses: actions/download-artifact@v4
        with:
          name: part-portable
          path: dist
      - name: Install each package, and place a key
        run: |
          mkdir try && cd try && echo '{}' > package.json
          python -m pip install ../dist/*.whl
          test "$(kpart partition 42 -n 12)" = 4
          npm install --offline ../dist/*.tgz
          test "$(node -p 'require("kpart").murmur2Partition("42", 12)')" = 4
          for archive in ../dist/*-"$TARGET".*; do cmake -E tar xf "$archive"; done
          cd kpart-cli-*
          test "$(./kpart partition 42 -n 12)" = 4

  collect:
    needs: platform
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: part-*
          merge-multiple: true
          path: dist
      - run: sha256sum -- *kpart* > SHA256SUMS
        working-directory: dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
