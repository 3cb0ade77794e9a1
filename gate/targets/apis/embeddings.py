"""OpenAI's Embeddings API."""

from typing import Any

from gate.core.answer import Answer
from gate.core.model import EMBEDDINGS
from gate.targets.apis import Api


class Embeddings(Api):
    """Turns texts into vectors, for the `similar` check."""

    name, path = EMBEDDINGS, "/embeddings"

    def content(self, body: Any) -> Answer:
        rows = sorted(body["data"], key=lambda row: row.get("index", 0))
        return Answer(vectors=[[number + 0.0 for number in row["embedding"]] for row in rows])
