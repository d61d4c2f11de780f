name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    container: python:3.14-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$PWD"
      - run: bash .ci/run

  newest-langgraph:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    container: python:3.14-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/newest-langgraph
