name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/prepare-runner
      - run: sudo --preserve-env=GRAALVM_HOME scripts/in-debian scripts/build-release --tag "$GITHUB_REF_NAME"
      - run: sudo --preserve-env=GRAALVM_HOME scripts/in-debian scripts/on-kvm doctor
      - uses: actions/upload-artifact@v5
        with:
          name: release
          path: target/release
          if-no-files-found: error

  # This is a job of its own, so that no code of the build runs with the right to publish.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
      - run: sha256sum --check --strict SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Firepit ${GITHUB_REF_NAME#v}" ./*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
