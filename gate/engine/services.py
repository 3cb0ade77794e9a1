"""A judge, embeddings and Python functions, as the checks on one answer use them."""

import asyncio
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from gate.core.answer import Answer
from gate.core.case import CheckError
from gate.core.data_urls import without_images
from gate.core.errors import GateError
from gate.core.model import Message, Model
from gate.core.variant import Variant
from gate.engine.session import Session
from gate.log.records import CallName, JudgeRecord, JudgeTest, reply_fields
from gate.targets.apis import apis
from gate.targets.endpoints import base_url, endpoint_of
from gate.targets.failures import Rejected, Transient, Unusable
from gate.targets.processes import Crashed

if TYPE_CHECKING:
    from gate.engine.traffic import Traffic

_ABOUT_FORMAT = re.compile(
    r"answered 4\d\d:.*(response.?format|json.?(schema|object|mode)|(text|output_config)\.format"
    r"|structured output|output format|response.?mime.?type)",
    re.IGNORECASE,
)


class GraderUnusable(Exception):
    """A judge that can't be used, which is neither side's fault."""

    def __init__(self, model: Model, cause: Exception) -> None:
        super().__init__(f"The checks can't use {model.name}. {cause}")
        self.model = model


def _with_text_alone(message: Message) -> Message:
    """An image that is quoted in text can't be seen, and would cost a token for every few bytes."""
    return without_images(message) if isinstance(message.get("content"), str) else message


@dataclass
class GradingServices:
    """The models and processes that the checks on one answer may call."""

    session: Session
    call: CallName  # the one being graded
    owner: Variant  # whose checks these are
    timeout: float
    stand_ins: Mapping[str, Model]  # for judges that are gone, by name
    replies: list[JudgeRecord] = field(default_factory=list)  # paid for before a kill, in the order asked
    test: JudgeTest | None = None  # for a grading that only tests the judge
    # For the team's code: what lets both sides share a grade, and the result that is being graded.
    traffic: "Traffic | None" = None
    result: object = None
    _asked: int = 0

    async def ask(self, model: Model, messages: list[Message], **params: Any) -> Answer:
        if self.replies:
            return self.replies.pop(0).as_answer()
        model = self.stand_ins.get(model.name, model)
        api = apis()[model.api]
        model = replace(model, params={**api.judge_params, **model.params})
        # The judge may be another company's, so it is not shown a key that the target echoed.
        messages = self.session.redactor.data([*map(_with_text_alone, messages)])
        # The instructions describe the reply too, so a server that lacks JSON Schema can do with less.
        wanted = params.pop("response_format", None)
        forms = [wanted, {"type": "json_object"}] if wanted else []
        for form in forms:
            # A server may refuse one schema for a keyword, such as `maxItems`, and take the others.
            if (asked := (model.name, json.dumps(form))) not in self.session.refused_formats:
                try:
                    body = api.checked_request(model, messages, self.call.run, **params, response_format=form)
                except ValueError:
                    continue
                try:
                    return await self._send(model, body)
                except (CheckError, GraderUnusable) as error:
                    if not _ABOUT_FORMAT.search(str(error)):
                        raise
                    self.session.refused_formats.add(asked)
        try:
            body = api.checked_request(model, messages, self.call.run, **params)
        except ValueError as error:
            raise GraderUnusable(model, error) from None
        return await self._send(model, body)

    async def embed(self, model: Model, texts: Sequence[str]) -> list[list[float]]:
        answer = await self._send(
            model, apis()[model.api].request(model, self.session.redactor.data(texts), 0)
        )
        if len(answer.vectors) != len(texts):
            raise CheckError(f"{model.name} gave no embeddings: {answer.error or 'too few vectors'}")
        return answer.vectors

    async def _send(self, model: Model, body: dict[str, Any]) -> Answer:
        buy, reused = partial(self.session.ask, model, body, self.timeout, grading=True), False
        self._asked += 1
        try:
            if self.traffic and self.test != "again":
                asked = model.api, base_url(endpoint_of(model), self.session.env), body, self._asked
                answer, reused = await self.traffic.grade(self.call, self.result, asked, buy)
            else:
                answer = await buy()
        except (Transient, Rejected) as error:
            raise CheckError(f"{model.name}: {error}") from None
        except (Unusable, GateError) as error:  # such as a missing key
            raise GraderUnusable(model, error) from None
        reply = reply_fields(answer, body)
        self.session.log.append(
            JudgeRecord(**vars(self.call), **reply, api=model.api, test=self.test, reused=reused or None)
        )
        return answer

    async def call_function(
        self, function: str, arguments: Sequence[Any], source: str | None = None, **offered: Any
    ) -> Any:
        try:
            workspace = await self.session.workspace(self.owner)
            async with self.session.check_slots, asyncio.timeout(self.timeout):
                return (
                    await workspace.call(function, self.owner.folder, arguments, source, offered=offered)
                )[0]
        except TimeoutError:
            raise CheckError(f"{function} gave no result within {self.timeout:g} seconds") from None
        except (Crashed, Transient) as error:
            raise CheckError(f"{function} failed: {error}") from None
