"""The protocols that models speak. Each is a subclass of `Api`, in a module of this package."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, ClassVar

from gate.core.answer import Answer
from gate.core.model import EMBEDDINGS, Model
from gate.targets.replies import optional_text, read_usage


class Api(ABC):
    """One protocol: the shape of its requests and of its replies."""

    name: ClassVar[str]  # as `api` in a config
    path: ClassVar[str]  # after the base URL
    messages_key: ClassVar[str] = "input"  # where a request holds its messages

    def request(self, model: Model, messages: list[Any], run: int, **more: Any) -> dict[str, Any]:
        params = {**model.params, **more}
        if isinstance(params.get("seed"), int) and params.get("temperature") != 0:
            params["seed"] += run  # one seed for all runs would fake a noise floor of zero
        return {"model": model.name, self.messages_key: messages, **self.parameters(params)}

    def parameters(self, params: dict[str, Any]) -> dict[str, Any]:
        """This protocol's form of `params`, whose tools and `response_format` are in the chat API's shape."""
        return params

    def validate(self, params: Mapping[str, Any]) -> None:  # noqa: B027 (most protocols leave it to the server)
        """Raises ValueError for parameters that no request can be made from."""

    def read(self, body: Any) -> Answer:
        """Raises LookupError, TypeError or AttributeError for a body that holds no answer."""
        answer = self.content(body)
        answer.served_model = optional_text(body.get("model"))
        answer.system_fingerprint = optional_text(body.get("system_fingerprint"))
        answer.provider, answer.response_id = (
            optional_text(body.get("provider")),
            optional_text(body.get("id")),
        )
        read_usage(answer, body.get("usage"))
        return answer

    @abstractmethod
    def content(self, body: Any) -> Answer:
        """What the model said, and why it stopped."""


@cache
def apis() -> dict[str, Api]:
    """Every protocol in this package, by its name."""
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {api.name: api() for api in Api.__subclasses__()}


def answering_apis() -> list[str]:
    return [name for name in apis() if name != EMBEDDINGS]
