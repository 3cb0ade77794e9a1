"""Records what the `prompty` package sends for a file, for tests/native/test_prompty.py to compare with.

Run it on first.prompty with `prompty[azure]<2` installed,
and on second.prompty with `prompty[jinja2,openai]`:

    python -m benchmarks.prompty_parity tests/native/prompty/first.prompty
"""

import json
import os
import sys
from pathlib import Path

import prompty

from tests.support.model_server import ModelServer, completion


def main(file: Path) -> None:
    server, reply = ModelServer(), completion("{}")
    reply.body |= {"id": "1", "object": "chat.completion", "created": 0, "usage": None}
    reply.body["choices"][0]["index"] = 0
    server.answer = lambda request: reply
    os.environ.update(server.env)
    if hasattr(prompty, "invoke"):
        prompty.invoke(str(file.resolve()), inputs={"text": "ticket 0"})
    else:
        __import__("prompty.azure")  # registers its executor
        prompty.execute(str(file.resolve()), inputs={"text": "ticket 0"})
    file.with_suffix(".sent.json").write_text(json.dumps(server.requests[0].body, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
