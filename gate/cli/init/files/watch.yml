# Finds drops between pull requests. It makes calls every night: `evalverdict plan` gives the cost.
name: evalverdict watch

on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:

permissions: {}

# Each run carries on from the store that the last one saved.
concurrency:
  group: ${{ github.workflow }}

jobs:
  watch:
    name: evalverdict watch
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read # fetch last month's prompts
      issues: write # keep one issue about a drop
      actions: read # tell a first night from a lost history
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        continue-on-error: true # the next step reports a missing store
        with:
          path: ${{ runner.temp }}/evalverdict-store
          key: evalverdict-watch-${{ github.workflow }}-${{ github.run_id }}-${{ github.run_attempt }}
          # This workflow's own store comes first, so that another's can't hide its history.
          restore-keys: |
            evalverdict-watch-${{ github.workflow }}-
            evalverdict-
      - uses: OWNER/evalverdict@main
        id: evalverdict
        with:
          api-key: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        if: ${{ !cancelled() && steps.evalverdict.outputs.store-changed == 'true' }} # after a drop too
        continue-on-error: true
        with:
          path: ${{ runner.temp }}/evalverdict-store
          key: evalverdict-watch-${{ github.workflow }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        continue-on-error: true # a failed upload doesn't change the result
        with:
          name: evalverdict-watch-${{ github.run_attempt }}
          path: evalverdict-out
          if-no-files-found: ignore
