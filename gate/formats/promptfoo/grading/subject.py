"""What an assertion looks at."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gate.core.answer import Answer
from gate.core.case import Attempt, CheckError
from gate.core.model import Model
from gate.files.documents import typed
from gate.formats.promptfoo.spec import Assertion, Spec
from gate.formats.promptfoo.values import parse_or, stringify

_FINISH_REASONS = {
    **dict.fromkeys(("end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys(("max_tokens", "max_output_tokens", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("tool_use", "function_call"), "tool_calls"),
}


@dataclass(frozen=True, slots=True)
class Transformed:
    """An answer after its transforms, with all that an assertion may look at."""

    output: Any
    spec: Spec
    attempt: Attempt
    before_transforms: Any
    models: tuple[Model, ...]

    def judge(self, assertion: Assertion) -> Model:
        return _chosen([model for model in self.models if not model.embeds], assertion.judge)

    def embedder(self, assertion: Assertion) -> Model:
        return _chosen([model for model in self.models if model.embeds], assertion.embedder)

    @property
    def text(self) -> str:
        return self.output if isinstance(self.output, str) else stringify(self.output)

    def context(self, assertion: Assertion) -> dict[str, Any]:
        """The second argument of a script."""
        answer, variables = self.attempt.answer, typed(dict(self.spec.variables))
        usage = {"prompt": answer.input_tokens, "completion": answer.output_tokens}
        return {
            "prompt": _prompt_text(self.attempt.request),
            "vars": variables,
            "test": {"vars": variables, "metadata": typed(dict(self.spec.metadata))},
            "config": assertion.config,
            "providerResponse": {
                "output": self.output,
                "cost": answer.dollars,
                "finishReason": finish_reason(answer),
                "tokenUsage": usage | {"total": sum(count or 0 for count in usage.values())},
            },
        }

    def transform_context(self) -> dict[str, Any]:
        prompt = self.spec.prompt
        return {"vars": typed(dict(self.spec.variables)), "prompt": {"raw": prompt.raw if prompt else ""}}


def _chosen(models: list[Model], place: int) -> Model:
    """One of the Check's own models. Only those have been vetted as safe to send a key to."""
    if not models:
        raise CheckError("the base names no model that could grade this assertion")
    return models[min(place, len(models) - 1)]


def _prompt_text(request: Mapping[str, Any]) -> str:
    if "arguments" in request:
        return str(request["arguments"][0])
    messages = request.get("messages") or request.get("input") or ""
    if isinstance(messages, str):
        return messages
    if len(messages) == 1 and messages[0].get("role") == "user" and isinstance(messages[0]["content"], str):
        return messages[0]["content"]
    return stringify(messages, 2)


def finish_reason(answer: Answer) -> str | None:
    """The finish reason in the chat API's words, as promptfoo gives it."""
    reason = answer.finish_reason and answer.finish_reason.lower()
    return _FINISH_REASONS.get(reason or "", reason)


def provider_output(answer: Answer, spec: Spec) -> Any:
    """The answer in the form in which promptfoo's providers hand it on."""
    if answer.tool_calls:
        return spec.tool_calls(answer)
    if answer.structured or spec.parses_json:
        return parse_or(answer.text, answer.text)
    return answer.text
