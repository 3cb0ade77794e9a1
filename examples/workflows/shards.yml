# For large suites: four jobs share the cases, and a fifth judges. Make `evalverdict` the required check.
name: evalverdict

# No `paths:` filter: it would leave a required check pending. An unchanged suite costs no calls.
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled] # `edited` tells of a new base
  merge_group:

permissions: {}

# A push cancels the run that it supersedes. A label or an edit waits its turn.
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

jobs:
  shard:
    name: shard ${{ matrix.shard }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read # fetch the base
      pull-requests: read # see a new base
      statuses: read # spend nothing on a label when the verdict is recorded
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/evalverdict@main
        with:
          api-key: ${{ secrets.OPENAI_API_KEY }}
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
      # The verdict needs this log, so a failed upload fails the shard.
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: evalverdict-shard-${{ matrix.shard }}
          path: evalverdict-out
          if-no-files-found: ignore
          overwrite: true

  evalverdict:
    name: evalverdict
    needs: shard
    # A skipped job counts as a success, so this one runs even when a shard failed or was cancelled.
    if: ${{ always() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read # fetch the base
      pull-requests: write # keep one comment
      statuses: write # record each verdict
      actions: read # tell jobs apart, and which commit a label accepted
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # the next step reports a missing log
        with:
          pattern: evalverdict-shard-*
          path: evalverdict-shards
      - uses: OWNER/evalverdict@main
        with:
          merge: evalverdict-shards/*
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        continue-on-error: true # a failed upload doesn't change the verdict
        with:
          name: evalverdict-report-${{ github.run_attempt }}
          path: evalverdict-out
          if-no-files-found: ignore
