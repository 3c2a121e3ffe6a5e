name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {os: ubuntu-24.04, target: x86_64-unknown-linux-gnu}
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu}
          - {os: macos-15, target: aarch64-apple-darwin}
          - {os: macos-15-intel, target: x86_64-apple-darwin}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: "1.100"
          manylinux: "2_28"
          args: --profile dist --out wheels
      - name: Pack the wheel's binary, and see it prove an example
        env:
          TARGET: ${{ matrix.target }}
        run: |
          mkdir dist pack
          cp wheels/*.whl dist
          unzip -j dist/*.whl '*/scripts/mustfire' -d pack
          chmod +x pack/mustfire
          test "$(pack/mustfire --version)" = "mustfire ${GITHUB_REF_NAME#v}"
          pack/mustfire prove -C examples/generated-files/fixed
          cp README.md LICENSE-* pack
          tar -czf "dist/mustfire-$GITHUB_REF_NAME-$TARGET.tar.gz" -C pack .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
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
        run: |
          sha256sum mustfire-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes mustfire-* SHA256SUMS
