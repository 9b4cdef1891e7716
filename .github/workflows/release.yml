name: Release
on:
  push:
    tags: ["v*"]
  # Builds and tries the archives, and publishes nothing.
  workflow_dispatch:
permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A binary needs the glibc that it was built with, so this is the oldest image.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      ARCHIVE: reenact-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release -p reenact
      - name: Compare the version with the tag
        if: github.ref_type == 'tag'
        run: test "$(target/release/reenact --version)" = "reenact ${GITHUB_REF_NAME#v}"
      - name: Record, replay and diff
        run: |
          .ci/install-packages browser
          target/release/reenact demo
      - name: Pack
        run: |
          mkdir "$ARCHIVE"
          cp target/release/reenact LICENSE README.md "$ARCHIVE"
          cp cli/web/dist/licenses.txt "$ARCHIVE/web-app-licenses.txt"
          tar -czf "$ARCHIVE.tar.gz" "$ARCHIVE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.ARCHIVE }}
          path: ${{ env.ARCHIVE }}.tar.gz

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz >SHA256SUMS
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz SHA256SUMS
