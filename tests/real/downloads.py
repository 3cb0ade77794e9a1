"""Where the slow downloads are kept, and the pinned packages of the projects that the tests gate."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
PINS = ROOT / ".ci/pins"
# Outside the checkout, so that all clones share one model and one base image.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "evalverdict-tests"


def pip_pins(project):
    return {"requirements.txt": (PINS / f"pip/{project}.txt").read_text()}


def npm_pins(project):
    return {file.name: file.read_text() for file in (PINS / "npm" / project).glob("package*.json")}
