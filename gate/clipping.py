"""Shortens text for people to read."""


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
