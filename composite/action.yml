name: evalverdict in the job
description: Runs evalverdict in the job itself, so that suites can use the job's Python, Node and other tools.

inputs:
  config:
    description: The suite file, as a path from the repository's root. Jobs with the same one share a comment.
    default: evalverdict.yml
  api-key:
    description: The model endpoint's key. Falls back to the variable OPENAI_API_KEY.
  base-url:
    description: An OpenAI-compatible endpoint. Falls back to the variable OPENAI_BASE_URL, then to OpenAI.
  github-token:
    description: >-
      Fetches the base (contents: read), keeps the comment (pull-requests: write), records the verdict
      (statuses: write) and traces an acceptance (actions: read). On a schedule, it keeps an issue
      (issues: write) and looks for earlier nights (actions: read). A personal or app token works too.
    default: ${{ github.token }}
  concurrency:
    description: The most model calls in flight at once.
  out:
    description: The folder for the reports and the call log, from the workspace.
    default: evalverdict-out
  store:
    description: >-
      The folder that keeps answers between runs, which the workflow restores and saves. The default is
      evalverdict-store in the runner's temporary folder. A container can't reach the runner's `~`.
  on-push:
    description: >-
      What a push does. `judge` compares it with the commit before. `record` stores the answers that pull
      requests will need, posts nothing and never fails.
    default: judge
  shard:
    description: I/N. Runs the Ith of N shares of the cases, and leaves the verdict to a step with `merge`.
  merge:
    description: Folders or globs of shards' output, one a line. Judges their logs with no model calls.
  matrix:
    description: Tells a matrix's jobs apart, so that each repeats only its own verdict.
    default: ${{ toJSON(matrix) }}

outputs:
  verdict:
    description: pass, hold or error, as measured. Empty after recording, for a shard that finished, or a merged pull request with none.
    value: ${{ steps.gate.outputs.verdict }}
  accepted-by:
    description: Who accepted a hold or an error with the label, if anyone did.
    value: ${{ steps.gate.outputs.accepted-by }}
  out:
    description: The folder with the reports, from the workspace.
    value: ${{ steps.gate.outputs.out }}
  store-changed:
    description: true if this step wrote to the store, so that the workflow should save it. Otherwise false.
    value: ${{ steps.gate.outputs.store-changed }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.13"
        update-environment: false # the job keeps its own Python
    - id: gate
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/run.sh"
      env:
        GATE_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_API_KEY: ${{ inputs.api-key }}
        INPUT_BASE_URL: ${{ inputs.base-url }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_CONCURRENCY: ${{ inputs.concurrency }}
        INPUT_OUT: ${{ inputs.out }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_ON_PUSH: ${{ inputs.on-push }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_MATRIX: ${{ inputs.matrix }}
