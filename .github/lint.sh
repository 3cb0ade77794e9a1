#!/bin/sh
# Lints both actions and every workflow, the examples included. The linters are installed under .cache;
# actionlint must be on PATH, or else micromamba to install it.
set -eu
cd "$(dirname "$0")/.."

PATH="$PWD/.cache/linters/bin:$PWD/.cache/actionlint/bin:$PATH"
command -v actionlint > /dev/null || micromamba create --quiet --yes --prefix "$PWD/.cache/actionlint" --channel conda-forge actionlint
if [ ! -x .cache/linters/bin/zizmor ]; then
  python3 -m venv .cache/linters
  pip install --quiet check-jsonschema zizmor
fi

set -- .github/workflows/*.yml examples/workflows/evalverdict.yml examples/workflows/python.yml \
  examples/workflows/node.yml examples/workflows/shards.yml examples/workflows/watch.yml
actionlint "$@"
zizmor --offline --quiet --config .github/zizmor.yml action.yml composite/action.yml "$@"
check-jsonschema --builtin-schema vendor.github-actions action.yml composite/action.yml
check-jsonschema --builtin-schema vendor.gitlab-ci examples/workflows/gitlab-ci.yml
