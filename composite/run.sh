#!/bin/bash
# Installs evalverdict where the job's own code can't see it, and runs it as the Docker action would.
set -euo pipefail

source=$(cd "$GITHUB_ACTION_PATH/.." && pwd)
# The runner keeps each version of an action in a folder of its own, so later steps can share this one.
venv="$RUNNER_TEMP/evalverdict-$(printf %s "$source" | cksum | cut -d' ' -f1)"

# The team's code runs on the job's Python, which has none of evalverdict's packages, and with the job's libraries.
if EVALVERDICT_PYTHON=${EVALVERDICT_PYTHON:-$(command -v python3)}; then
  export EVALVERDICT_LIBRARY_PATH=${LD_LIBRARY_PATH:-}
fi
export EVALVERDICT_PYTHON=${EVALVERDICT_PYTHON:-$GATE_PYTHON}

# setup-python's builds look for libpython only where GitHub's own runners keep it.
export LD_LIBRARY_PATH=${GATE_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# -I keeps the pull request's files and the job's PYTHONPATH off sys.path.
if [ ! -e "$venv/installed" ]; then
  "$GATE_PYTHON" -I -m venv --clear "$venv"
  install=("$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-compile)
  "${install[@]}" --only-binary :all: --require-hashes --requirement "$source/requirements.txt"
  "${install[@]}" --no-index --no-build-isolation "$source"
  touch "$venv/installed"
fi

exec "$venv/bin/python" -I -u -m gate action
