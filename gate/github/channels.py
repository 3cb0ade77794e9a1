"""What a step can tell its job without the API: the log, annotations, the summary and outputs."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from gate.core.redaction import Redactor
from gate.report.escape import log_safe

Level = Literal["error", "warning", "notice"]
MESSAGE_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
PROPERTY_ESCAPES = MESSAGE_ESCAPES | {":": "%3A", ",": "%2C"}


class Channels:
    """Writes to the job's log, summary and outputs, with keys masked."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self.redact = Redactor.from_env(env).text
        self.outputs = {"verdict": "error", "store-changed": "false"}  # these stand after a crash

    def say(self, text: str) -> None:
        print(log_safe(self.redact(text)), flush=True)

    def annotate(self, level: Level, message: str, **where: str | int) -> None:
        properties = ",".join(
            f"{name}={str(value).translate(str.maketrans(PROPERTY_ESCAPES))}"
            for name, value in {"title": "evalverdict", **where}.items()
        )
        message = log_safe(self.redact(message)).translate(str.maketrans(MESSAGE_ESCAPES))
        print(f"::{level} {properties}::{message}", flush=True)

    def summarise(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", self.redact(markdown))

    def write_outputs(self) -> None:
        for name, value in self.outputs.items():
            if "\n" in value or "\r" in value:
                end = secrets.token_hex(16)
                self._append("GITHUB_OUTPUT", f"{name}<<{end}\n{value}\n{end}\n")
            else:
                self._append("GITHUB_OUTPUT", f"{name}={value}\n")

    def _append(self, variable: str, text: str) -> None:
        if path := self._env.get(variable):
            with Path(path).open("a", encoding="utf-8", errors="replace") as file:
                file.write(text)
