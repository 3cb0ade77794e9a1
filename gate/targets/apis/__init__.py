"""The protocols that models speak. Each is a subclass of `Api`, in a module of this package."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, ClassVar

from gate.core.answer import Answer
from gate.core.model import EMBEDDINGS, Model, Vendor, service_tier
from gate.targets.replies import optional_text, read_usage

OPENAI = Vendor("https://api.openai.com/v1", ("OPENAI_BASE_URL",), ("OPENAI_API_KEY",))
SEEDS = ("seed", "random_seed")


class Api(ABC):
    """One protocol: the shape of its requests and of its replies."""

    name: ClassVar[str]  # as `api` in a config
    path: ClassVar[str]  # after the base URL
    messages_key: ClassVar[str] = "input"  # where a request holds its messages
    vendor: ClassVar[Vendor] = OPENAI  # whose server answers when the config names none
    # What `init` writes, for a protocol that it can pick: a model, and the parameter that caps its answers.
    sample_model: ClassVar[str | None] = None
    token_cap: ClassVar[str] = "max_tokens"
    free_tier: ClassVar[str | None] = None  # what `init` says of a free key's limits
    judge_params: ClassVar[Mapping[str, Any]] = {}  # what a judge is sent unless its own say otherwise

    def request(self, model: Model, messages: list[Any], run: int, **more: Any) -> dict[str, Any]:
        """The model, the messages and the parameters side by side, as the log and the checks read them."""
        params = {**model.params, **more}
        for name in SEEDS:
            # One seed for all runs would hide the noise, even at temperature 0, which some models ignore.
            if isinstance(params.get(name), int):
                params[name] += run
        return {"model": model.name, self.messages_key: messages, **self.parameters(params)}

    def parameters(self, params: dict[str, Any]) -> dict[str, Any]:
        """This protocol's form of `params`, whose tools and `response_format` are in the chat API's shape."""
        return params

    def body(self, request: dict[str, Any]) -> dict[str, Any]:
        """What is posted for a request, whose messages are in the chat API's shape."""
        return request

    def checked_request(self, model: Model, messages: list[Any], run: int, **more: Any) -> dict[str, Any]:
        """Raises ValueError if the protocol can't carry all of it."""
        try:
            request = self.request(model, messages, run, **more)
            self.body(request)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            problem = str(error)
            if isinstance(error, KeyError):
                problem = f"A message, a tool or a setting lacks `{error.args[0]}`."
            elif not isinstance(error, ValueError):
                problem = "A message, a tool or a setting has the wrong shape."
            raise ValueError(f"With `api: {self.name}`: {problem}") from None
        return request

    def validate(self, params: Mapping[str, Any]) -> None:
        """Raises ValueError for parameters that no request can be made from."""
        self.checked_request(Model("", params), [{"role": "user", "content": "?"}], 0)

    def route(self, root: str, model: str) -> str:
        """The path after the base URL `root`."""
        return self.path

    def key_header(self, request: Mapping[str, Any]) -> str:
        return "Authorization"

    def headers(self, request: Mapping[str, Any]) -> dict[str, str]:
        """Any besides the key's."""
        return {}

    def shutdowns(self) -> Mapping[str, str]:
        """The vendor's announced shutdown dates, as YYYY-MM-DD by model."""
        return {}

    def read(self, body: Any) -> Answer:
        """Raises LookupError, TypeError or AttributeError for a body that holds no answer."""
        answer = self.content(body)
        answer.served_model = optional_text(body.get("model"))
        answer.system_fingerprint = optional_text(body.get("system_fingerprint"))
        answer.provider, answer.response_id = (
            optional_text(body.get("provider")),
            optional_text(body.get("id")),
        )
        answer.service_tier = service_tier(body)
        read_usage(answer, self.usage(body))
        return answer

    def serves(self, path: str) -> bool:
        """Whether a request that an app posts to this path is in this protocol."""
        return path.endswith(self.path)

    def is_call(self, body: Mapping[str, Any]) -> bool:
        """Whether what an app posts there is for a model, since other services have such paths too."""
        return bool(body.keys() & {"model", "prompt", "contents", "content", "requests", self.messages_key})

    def model_of(self, path: str, body: Mapping[str, Any]) -> str | None:
        """Google's paths name the model, and Azure's its deployment."""
        named = re.search(r"/(?:models|tunedModels|deployments)/([^/:]+)[/:]", path)
        return optional_text(body.get("model")) or (named[1] if named else None)

    def streams(self, path: str, body: Mapping[str, Any]) -> bool:
        return body.get("stream") is True

    def fold(self, events: list[Any]) -> Any:
        """The body that a stream's events add up to, as far as `read` needs it. Raises as `read` does."""
        return events[-1]

    def usage(self, body: Any) -> Any:
        """The token counts, under names that `read_usage` knows."""
        return body.get("usage")

    @abstractmethod
    def content(self, body: Any) -> Answer:
        """What the model said, and why it stopped."""


@cache
def apis() -> dict[str, Api]:
    """Every protocol in this package, by its name."""
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {api.name: api() for api in sorted(_descendants(Api), key=lambda api: api.name)}


def api_at(path: str) -> Api | None:
    return next((api for api in apis().values() if api.serves(path)), None)


def _descendants(parent: type) -> Iterator[type[Api]]:
    child: type[Api]
    for child in parent.__subclasses__():
        yield from (child, *_descendants(child))


def answering_apis() -> list[str]:
    return [name for name in apis() if name != EMBEDDINGS]
