name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      # The tests name Debian 12's packages. Some trace processes and make network namespaces.
      image: python:3.11-bookworm
      options: --privileged --init
    env:
      CALLPROOF_CACHE: /var/cache/callproof
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: /var/cache/callproof
          key: callproof-${{ hashFiles('conftest.py', 'tools/build_release.py') }}
      - run: .ci/run
