"""A judge, embeddings and Python functions, as the checks on one answer use them."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gate.checks.model import Answer, CheckError
from gate.sampling.ledger import Record
from gate.sampling.records import answer_fields, logged_answer
from gate.sampling.session import Session, Vectors
from gate.suite.changes import Side
from gate.suite.model import CodeTarget, Message, Model
from gate.targets.failures import Rejected, Transient, Unusable
from gate.targets.processes import Crashed
from gate.targets.wire import request_body

_ABOUT_FORMAT = re.compile(
    r"answered 4\d\d:.*(response.?format|json.?(schema|object|mode)|text\.format|structured output)", re.I
)


class GraderUnusable(Exception):
    """A judge that can't be used, which is neither side's fault."""

    def __init__(self, model: Model, cause: Exception) -> None:
        super().__init__(f"The checks can't use {model.name}. {cause}")
        self.model = model


@dataclass
class GradingServices:
    session: Session
    call: Record  # the fields that name the call being graded
    owner: Side  # whose checks these are
    code: CodeTarget | None  # the owner's, beside whose dependencies its Python checks run
    timeout: float
    stand_ins: Mapping[str, Model]  # for judges that are gone, by name
    replies: list[Record] = field(default_factory=list)  # paid for before a kill, in the order asked

    async def ask(self, model: Model, messages: list[Message], **params: Any) -> Answer:
        if self.replies:
            return logged_answer(self.replies.pop(0))
        model = self.stand_ins.get(model.name, model)
        # The judge may be another company's, so it is not shown a key that the target echoed.
        messages = self.session.redactor.data(messages)
        # The instructions describe the reply too, so a server that lacks JSON Schema can do with less.
        wanted = params.pop("response_format", None)
        for form in (wanted, {"type": "json_object"}) if wanted else ():
            if (model.name, form["type"]) not in self.session.refused_formats:
                body = request_body(model, messages, self.call["run"], **params, response_format=form)
                try:
                    return (await self._send(model, body))[0]
                except (CheckError, GraderUnusable) as error:
                    if not _ABOUT_FORMAT.search(str(error)):
                        raise
                    self.session.refused_formats.add((model.name, form["type"]))
        return (await self._send(model, request_body(model, messages, self.call["run"], **params)))[0]

    async def embed(self, model: Model, texts: Sequence[str]) -> Vectors:
        body = {"model": model.name, "input": self.session.redactor.data(texts), **model.params}
        answer, vectors = await self._send(replace(model, api="embeddings"), body)
        if len(vectors) != len(texts):
            raise CheckError(f"{model.name} gave no embeddings: {answer.error or 'too few vectors'}")
        return vectors

    async def _send(self, model: Model, body: dict[str, Any]) -> tuple[Answer, Vectors]:
        try:
            answer, vectors = await self.session.ask(model, body, self.timeout, grading=True)
        except (Transient, Rejected) as error:
            raise CheckError(f"{model.name}: {error}") from None
        except Unusable as error:
            raise GraderUnusable(model, error) from None
        self.session.log.append(
            {"type": "judge", **self.call, "api": model.api, **answer_fields(answer, body)}
        )
        return answer, vectors

    async def call_function(self, function: str, arguments: Sequence[Any], source: str | None = None) -> Any:
        folder = self.session.folders[self.owner]
        try:
            workspace = await self.session.workspace(self.owner, self.code)
            async with self.session.check_slots, asyncio.timeout(self.timeout):
                return (await workspace.call(function, folder, arguments, source))[0]
        except TimeoutError:
            raise CheckError(f"{function} gave no result within {self.timeout:g} seconds") from None
        except (Crashed, Transient) as error:
            raise CheckError(f"{function} failed: {error}") from None

    async def call_source(self, source: str, name: str, arguments: Sequence[Any]) -> Any:
        # Source that loads a file gets workers of its own, as that file would.
        loads = re.search(r"abspath\((.+)\)", source)
        return await self.call_function(f"{loads[1] if loads else ''}:{name}", arguments, source)
