name: evalverdict

# No `paths:` filter: it would leave a required check pending. An unchanged suite costs no calls.
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled] # `edited` tells of a new base
  merge_group:
  push:
    branches: [main] # the default branch, where answers are recorded for pull requests

permissions: {}

# A push to a pull request cancels the run that it supersedes. A label, an edit or a merge waits its turn.
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

jobs:
  evalverdict:
    # A recording always succeeds, so it must not have the required check's name.
    name: ${{ github.event_name == 'push' && 'evalverdict record' || 'evalverdict' }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read # fetch the base
      pull-requests: write # keep one comment
      statuses: write # record each verdict
      actions: read # tell jobs apart, and which commit a label accepted
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        continue-on-error: true # without the store, a run only costs more
        with:
          path: ${{ runner.temp }}/evalverdict-store
          key: evalverdict-gate-${{ github.run_id }}-${{ github.run_attempt }}
          # This workflow's own store comes first, so that a watch's can't hide the recorded answers.
          restore-keys: |
            evalverdict-gate-
            evalverdict-
      - uses: OWNER/evalverdict@main
        id: evalverdict
        with:
          api-key: ${{ secrets.OPENAI_API_KEY }}
          on-push: record
      - uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        if: ${{ !cancelled() && steps.evalverdict.outputs.store-changed == 'true' }} # after a hold too
        continue-on-error: true
        with:
          path: ${{ runner.temp }}/evalverdict-store
          key: evalverdict-gate-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        continue-on-error: true # a failed upload doesn't change the verdict
        with:
          name: evalverdict-report-${{ github.run_attempt }}
          path: evalverdict-out
          if-no-files-found: ignore
