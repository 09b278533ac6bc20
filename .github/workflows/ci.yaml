name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ['v*']

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The system tests of "npm run test:e2e" use Debian's packages, and run a kubelet.
    container:
      image: node:20-bookworm
      options: --privileged --init --tmpfs /tmp:exec
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: npm audit --audit-level=high
      - name: Lint, types, synth, npm test and npm run test:e2e
        run: .ci/run

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Check that the tag is the package's version, and that its fixtures are there
        run: |
          test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
          test -d "test/fixtures/${GITHUB_REF_NAME#v}"
      - run: npm pack
      - run: npm run --silent sbom > sbom.cdx.json
      - uses: actions/attest-build-provenance@v2
        with:
          subject-path: outrigger-*.tgz
      - uses: actions/attest-sbom@v2
        with:
          subject-path: outrigger-*.tgz
          sbom-path: sbom.cdx.json
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes outrigger-*.tgz sbom.cdx.json
        env:
          GH_TOKEN: ${{ github.token }}
