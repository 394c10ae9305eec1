name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, python: "3.11" }
          - { os: ubuntu-24.04, python: "3.14" }
          - { os: macos-14, python: "3.11" }
          - { os: windows-2022, python: "3.12" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - name: Keep line ends as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v4 # For Biome and tsc in `make lint`.
        with:
          node-version: "22"
      - if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq espeak-ng
      - if: runner.os == 'Windows'
        run: choco install make --no-progress
      - run: make test PYTHON=python

  portable:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make portable

  container:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - name: Follow the container's steps in docs/install.md
        run: |
          printf 'NOTES=%s\nNOTES_OWNER=%s\n' "$PWD/examples/vault" "$(id -u):$(id -g)" > .env
          docker compose run --rm brain access on --mode read
          openssl rand -hex 16 | docker compose run --rm -T brain password --stdin
          docker compose run --rm brain token create ci --json > /dev/null
          docker compose up --detach --wait
          docker compose exec -T brain brain reindex
          docker compose exec -T brain brain doctor

  trials:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-22.04 # Later images forbid the user namespaces in which a disk is filled.
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make trials
