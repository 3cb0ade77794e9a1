"""OpenAI's Embeddings API."""

from array import array
from base64 import b64decode
from typing import Any

from gate.core.answer import Answer
from gate.core.model import EMBEDDINGS
from gate.targets.apis import Api


class Embeddings(Api):
    """Turns texts into vectors, for the `similar` check."""

    name, path = EMBEDDINGS, "/embeddings"

    def content(self, body: Any) -> Answer:
        rows = sorted(body["data"], key=lambda row: row.get("index", 0))
        return Answer(vectors=[_vector(row["embedding"]) for row in rows])


def _vector(embedding: Any) -> list[float]:
    """OpenAI's SDKs ask for it in base64."""
    numbers = array("f", b64decode(embedding)) if isinstance(embedding, str) else embedding
    return [number + 0.0 for number in numbers]
