"""The reviews, service and pytest examples, and two pull requests against each."""

from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "reviews"
FILES = {file.name: file.read_bytes() for file in EXAMPLE.iterdir()}
PROMPT = FILES["prompt.yml"].decode()

REWORDED = PROMPT.replace(
    "Say whether the review is positive or negative. Answer with one word.",
    "Decide if the review is positive or negative. Reply with a single word.",
)
# The example turns are gone, as if to save tokens.
DAMAGED = "".join(line for line in PROMPT.splitlines(True) if not line.startswith("- {") or "{{" in line)

SERVICE = {file.name: file.read_text() for file in (EXAMPLE.parent / "service").iterdir() if file.is_file()}
SERVICE_REWORDED = {
    "prompt.js": SERVICE["prompt.js"].replace("Answer with one word.", "Reply with a single word.")
}
SERVICE_DAMAGED = {"prompt.js": SERVICE["prompt.js"].replace("    ...EXAMPLES.flatMap(turns),\n", "")}

_PYTEST = EXAMPLE.parent / "pytest"
PYTEST = {
    str(file.relative_to(_PYTEST)): file.read_text()
    for file in _PYTEST.glob("**/*.*")
    if file.suffix != ".pyc"
}
PYTEST_REWORDED = {"app.py": PYTEST["app.py"].replace("Answer with one word.", "Reply with a single word.")}
PYTEST_DAMAGED = {"app.py": PYTEST["app.py"].replace("in EXAMPLES:", "in []:")}
