"""What a server's error response means for the call."""

import re
import time
from collections.abc import Collection, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from gate.core.answer import Answer, AnswerKind
from gate.targets.apis import OPENAI
from gate.targets.failures import CallFailed, RateLimited, Rejected, Transient, Unusable

OUT_OF_MONEY = re.compile(
    r"insufficient[_ ](quota|credits|balance|funds)|credit[_ ]balance|spend(ing)?[_ ]limit|usage[_ ]limit"
    r"|billing_(hard|not)|budget[_ ](has been )?exceeded|credits are depleted|spend(ing)? cap",
    re.IGNORECASE,
)
TOO_LONG = re.compile(
    r"context[_ ](length|window|size)|maximum context|prompt is too long|string_above_max_length"
    r"|exceeds the maximum number of tokens|maximum (model|prompt) length|reduce the length of the messages"
    r"|exceed context limit",
    re.IGNORECASE,
)
FILTERED = re.compile(
    r"content[_ ](filter|policy)|ResponsibleAIPolicy|invalid_prompt|input was flagged", re.IGNORECASE
)
# OpenAI's 400 for a reasoning model that spends its whole token cap before it answers.
CUT_OFF = re.compile(r"Could not finish the [\w ]+ because max_tokens")
# Groq reports a model's malformed tool call or JSON as a 400.
MALFORMED_OUTPUT = re.compile(r"tool_use_failed|json_validate_failed")
UNKNOWN_MODEL = re.compile(r"model_not_found|model_decommissioned|(invalid|unknown|not a valid) model", re.I)
# Gemini reports these as a 400.
BAD_ACCOUNT = re.compile(r"API_KEY_(INVALID|EXPIRED)|API key not valid|FAILED_PRECONDITION")
DAILY_QUOTA = re.compile(r"quotaId\W+\w*PerDay")
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def interpret(
    status: int,
    headers: Mapping[str, str],
    body: Any,
    params: Collection[str],
    usual_url: str | None = OPENAI.url,
) -> Answer | CallFailed:
    """An Answer where the error is the side's own result, such as a prompt that is too long."""
    error = error_fields(body)
    # OpenRouter keeps the words of the provider behind it in metadata.raw.
    raw = error["metadata"].get("raw") if isinstance(error.get("metadata"), dict) else None
    said = " ".join(f"{error.get('message') or body or 'no message'} {raw or ''}".split())[:1000]
    details = str(error.get("details") or "")
    labels = f"{error.get('code')} {error.get('type')} {error.get('status')} {said} {details}"
    message = f"The server answered {status}: {said}"
    wait = _asked_wait(headers, details)
    if status == 402 and wait is not None:  # too much is in flight for the credit that is left
        return RateLimited(message, wait)
    if status == 402 or OUT_OF_MONEY.search(labels):
        return Unusable(f"{message} The account is out of credit or over its spending limit.")
    if status == 429 and DAILY_QUOTA.search(details):  # its retryDelay is seconds all the same
        return Unusable(f"{message} The quota for the day is used up.")
    if status == 413 and "rate_limit" in labels:  # Groq's, which may also mean more than a minute allows
        return (Transient if said.startswith("Request too large") else RateLimited)(message, wait)
    if status in (400, 403, 413, 422) and (kind := _result_kind(status, labels)):
        return Answer(kind=kind, error=said, dollars=0.0)
    if status == 429 and said.startswith("Request too large"):  # more tokens than a whole minute allows
        return Rejected(message)

    should_retry = headers.get("x-should-retry")
    if should_retry == "true" or (should_retry != "false" and (status in (408, 409, 429) or status >= 500)):
        return (RateLimited if status == 429 else Transient)(message, wait)
    if status in (401, 403) or BAD_ACCOUNT.search(labels):
        return Unusable(f"{message} Check the key, and that it may use this model.")
    if status in (404, 405) or UNKNOWN_MODEL.search(labels):
        return Unusable(f"{message} Check the model's name, and the base URL, which looks like {usual_url}.")
    if status < 400:
        return Unusable(
            f"The server redirects to {headers.get('location')}. Use that address as the base URL."
        )
    if "tools" in params and re.search(r"/responses|Responses API", said):
        return Unusable(f"{message} Set `api: responses` for this model.")
    if "max_tokens" in params and "max_completion_tokens" in said:
        return Unusable(f"{message} Rename max_tokens to max_completion_tokens under `params`.")
    blamed = [
        name for name in params if name == error.get("param") or re.search(rf"\b{re.escape(name)}\b", said)
    ]
    if blamed and status in (400, 422):
        return Unusable(f"{message} Change or remove `{blamed[0]}` under `params`.")
    return Rejected(message)


def status_within(body: Any) -> int | None:
    """The status of an error that came inside a 200, as a router's may. None if the body holds no error."""
    error = error_fields(body)
    if not isinstance(error.get("message"), str):
        return None
    code = str(error.get("code"))
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    return 400 if _result_kind(400, f"{code} {error['message']}") else 502


def error_fields(body: Any) -> Mapping[str, Any]:
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict) and isinstance(body.get("choices"), list) and body["choices"]:
        body = body.get("error") or body["choices"][0]
    if isinstance(body, dict):
        body = body.get("error") or body
    return body if isinstance(body, dict) else {"message": body}


def _result_kind(status: int, labels: str) -> AnswerKind | None:
    if status == 413 or TOO_LONG.search(labels):
        return "too-long"
    if CUT_OFF.search(labels):
        return "cut-off"
    return "filtered" if FILTERED.search(labels) else "empty" if MALFORMED_OUTPUT.search(labels) else None


def _asked_wait(headers: Mapping[str, str], details: str) -> float | None:
    if delay := re.search(r"retryDelay\W+(\d+(\.\d+)?)s", details):  # Gemini's
        return float(delay[1])
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * scale
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except (ValueError, OverflowError):
        pass
    spent = (kind for kind in ("requests", "tokens") if headers.get(f"x-ratelimit-remaining-{kind}") == "0")
    resets = [_duration(headers.get(f"x-ratelimit-reset-{kind}", "")) for kind in spent]
    # The reset is when the whole allowance is back; some of it is back within the minute.
    return min(max(resets), 60.0) if any(resets) else None


def _duration(text: str) -> float:
    return sum(
        float(amount) * _UNITS[unit] for amount, unit in re.findall(r"(\d+(?:\.\d+)?)(ms|s|m|h)", text)
    )
