#!/bin/bash
# Installs evalverdict where the job's own code can't see it, and runs it as the Docker action would.
set -euo pipefail

source=$(cd "$GITHUB_ACTION_PATH/.." && pwd)
# The runner keeps each version of an action in a folder of its own, so later steps can share this one.
venv="$RUNNER_TEMP/evalverdict-$(printf %s "$source" | cksum | cut -d' ' -f1)"

# -I keeps the pull request's files and the job's PYTHONPATH off sys.path.
if [ ! -e "$venv/installed" ]; then
  "$GATE_PYTHON" -I -m venv --clear "$venv"
  install=("$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-compile)
  "${install[@]}" --only-binary :all: --require-hashes --requirement "$source/requirements.txt"
  "${install[@]}" --no-index --no-build-isolation "$source"
  touch "$venv/installed"
fi

# The team's code runs on the job's Python, which has none of evalverdict's packages.
EVALVERDICT_PYTHON=${EVALVERDICT_PYTHON:-$(command -v python3 || echo "$GATE_PYTHON")}
export EVALVERDICT_PYTHON
exec "$venv/bin/python" -I -u -m gate action
