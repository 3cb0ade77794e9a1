"""No model that we suggest has a shutdown date in the installed OpenAI SDK."""

import inspect
import re
from pathlib import Path

from openai.types.shared import chat_model

from gate.targets.apis import apis

ROOT = Path(__file__).parents[2]
SHIPPED = ("README.md", "action.yml", "docs/**/*", "examples/**/*", "gate/**/*")
# Their prose names the models that past measurements were made on, so only their code is searched.
MEASUREMENTS = ("README.md", "docs/figures.md", "docs/method.md")
# These tell families of models apart, old ones included.
FAMILIES = "gate/formats/promptfoo/vendors/"


def retired():
    notes = inspect.getsource(chat_model).partition("Deprecated values:")[2].split("\n- ")
    return {name for note in notes if "shutdown" in note for name in re.findall(r'"([\w.-]+)"', note)}


def words(name):
    text = (ROOT / name).read_text()
    if name in MEASUREMENTS:
        text = " ".join(re.findall(r"```.*?```|`.*?`", text, re.DOTALL))
    return set(re.findall(r"\w+(?:[.-]\w+)*", text))


def test_the_sdks_list_is_still_readable():
    assert "gpt-4o-mini" in retired()
    assert apis()["chat"].shutdowns().keys() == retired()


def test_nothing_shipped_names_a_model_with_a_shutdown_date():
    paths = [path for pattern in SHIPPED for path in ROOT.glob(pattern) if path.is_file()]
    names = {str(path.relative_to(ROOT)) for path in paths if path.suffix not in (".pyc", ".png")}
    names, gone = {name for name in names if not name.startswith(FAMILIES)}, retired()
    assert {name: found for name in names if (found := words(name) & gone)} == {}
