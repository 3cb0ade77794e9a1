#!/bin/sh
# Lints action.yml and every workflow, the examples included. Needs `make setup`'s .venv, and either
# actionlint on PATH or micromamba to install it.
set -eu
cd "$(dirname "$0")/.."

PATH="$PWD/.venv/bin:$PWD/.cache/actionlint/bin:$PATH"
command -v actionlint > /dev/null || micromamba create --quiet --yes --prefix "$PWD/.cache/actionlint" --channel conda-forge actionlint

set -- .github/workflows/*.yml examples/workflows/evalverdict.yml examples/workflows/own-code.yml examples/workflows/shards.yml
actionlint "$@"
uv tool run zizmor --offline --quiet --config .github/zizmor.yml action.yml "$@"
uv tool run check-jsonschema --builtin-schema vendor.github-actions action.yml
uv tool run check-jsonschema --builtin-schema vendor.gitlab-ci examples/workflows/gitlab-ci.yml
