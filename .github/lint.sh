#!/bin/sh
# Lints both actions, every workflow and the shell scripts. Run it with `make lint-workflows`.
set -eu
cd "$(dirname "$0")/.."

set -- .github/workflows/*.yml
for example in examples/workflows/*.yml; do
  [ "$example" = examples/workflows/gitlab-ci.yml ] || set -- "$@" "$example"
done
actionlint "$@"
.venv/bin/zizmor --offline --quiet --config .github/zizmor.yml action.yml composite/action.yml "$@"
.venv/bin/check-jsonschema --builtin-schema vendor.github-actions action.yml composite/action.yml
.venv/bin/check-jsonschema --builtin-schema vendor.gitlab-ci examples/workflows/gitlab-ci.yml
shellcheck composite/run.sh .github/lint.sh .ci/run .ci/install .ci/with-tools .ci/offline .ci/pins/refresh
