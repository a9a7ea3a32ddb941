# Copy to .github/workflows/. The scripts are gpubench's own: put your build in their place.
# Exit statuses: 0 passed, 1 regression or missed expectation, 2 bad input, 3 could not tell,
# 4 too noisy to exclude a slowdown of 50% (or of --must-resolve), 5 a case failed.
name: performance
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  # For any runner, even a noisy one: the base and the change alternate rounds within one run.
  # If it exits 4, raise --max-rounds. --must-resolve none passes what it cannot see.
  paired:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04 # Measures the CPU. Name a runner with a GPU to measure that.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - run: scripts/quickstart && scripts/build && (cd base && scripts/build)
      # Leave out --against-binary if only the suite changes.
      - run: >-
          build/bin/gpubench run suite.yaml
          --against base/suite.yaml --against-binary base/build/bin/gpubench
          -o gate.md -o gate.xml -o gate.html -o results.json
      - if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        run: cat gate.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: paired
          path: |
            gate.*
            results.json

  # For a dedicated runner, which keeps its baselines outside the checkout. Start them with one
  # `gpubench run` and `gpubench accept` there. Code from forks must not run on it.
  baseline:
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux]
    env:
      BASELINES: /var/lib/gpubench/baselines
    steps:
      - uses: actions/checkout@v4
      - run: scripts/build
      - run: >-
          build/bin/gpubench run suite.yaml --baseline "$BASELINES" --must-resolve 10%
          -o gate.md -o gate.xml -o gate.html -o results.json
      - if: github.event_name == 'push'
        run: build/bin/gpubench accept results.json --into "$BASELINES"
      - if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        run: cat gate.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: baseline
          path: |
            gate.*
            results.json
