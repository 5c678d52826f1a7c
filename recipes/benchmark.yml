# Checks and times a pull request and its base on the same GPU runner, and posts the comparison.
# Copy it to .github/workflows/. This recipe has been linted, but never run.
name: Benchmark

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: benchmark-${{ github.ref }}
  cancel-in-progress: true

jobs:
  benchmark:
    # Code from a fork must not run on a machine of your own.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      SUITE: benchmarks/regression.toml
    steps:
      - uses: actions/checkout@v4
        with:
          path: current
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: baseline
          ref: ${{ github.event.pull_request.base.sha }}
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install both
        run: |
          for side in baseline current; do
            python -m venv "$RUNNER_TEMP/$side"
            "$RUNNER_TEMP/$side/bin/pip" install "./${side}[cuda13]"
          done
          "$RUNNER_TEMP/current/bin/photonbench" doctor

      - name: Check the answers, then time them
        run: |
          for side in baseline current; do
            "$RUNNER_TEMP/$side/bin/photonbench" sweep --suite "$side/$SUITE" --out "$RUNNER_TEMP/sweeps/$side"
          done

      - name: Compare
        id: compare
        working-directory: ${{ runner.temp }}/sweeps
        run: ../current/bin/photonbench compare baseline current | tee comparison.md "$GITHUB_STEP_SUMMARY"

      - name: Post the comparison
        if: ${{ !cancelled() && steps.compare.outcome != 'skipped' }}
        uses: actions/github-script@v7
        with:
          script: |
            const body = require("fs").readFileSync(`${process.env.RUNNER_TEMP}/sweeps/comparison.md`, "utf8");
            if (body) await github.rest.issues.createComment({ ...context.repo, issue_number: context.issue.number, body });

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: sweeps
          path: ${{ runner.temp }}/sweeps
