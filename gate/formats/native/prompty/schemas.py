"""A .prompty file's `tools` and `outputs`, in the chat API's shape. Each function raises ValueError."""

from typing import Any

Item = dict[str, Any]
_TYPES = {"float": "number"} | {
    name: name for name in ("string", "integer", "number", "boolean", "array", "object")
}


def named_items(written: Any) -> list[Item]:
    """Inputs, properties or tools: a list of them, or a mapping from their names."""
    if isinstance(written, dict):
        written = [
            {"name": name, **(each if isinstance(each, dict) else {})} for name, each in written.items()
        ]
    items = written or []
    if not isinstance(items, list) or not all(
        isinstance(each, dict) and isinstance(each.get("name"), str) for each in items
    ):
        raise ValueError("Inputs, outputs, tools and their parameters each need a `name`.")
    return items


def function_tools(written: Any) -> list[Item]:
    tools = []
    for item in named_items(written):
        if item.get("kind") != "function" or item.get("bindings"):
            fix = "Test the code that loads this file, with `python`."
            raise ValueError(
                f"The tool '{item['name']}' is not a plain function, which is not supported. {fix}"
            )
        function, strict = _given(item, "name", "description"), bool(item.get("strict"))
        if item.get("parameters"):
            function["parameters"] = _object(item["parameters"], strict, closed=strict)
        tools.append({"type": "function", "function": function | _given(item, "strict")})
    return tools


def response_format(outputs: Any) -> Item:
    schema = {"name": "structured_output", "strict": True, "schema": _object(outputs, True, closed=True)}
    return {"type": "json_schema", "json_schema": schema}


def _object(properties: Any, strict: bool, *, closed: bool) -> Item:
    """In a strict schema every property is required, so an optional one may be null."""
    items = named_items(properties)
    schemas = {
        each["name"]: _schema(each, strict, optional=strict and not each.get("required")) for each in items
    }
    required = [each["name"] for each in items if strict or each.get("required")]
    limits = ({"required": required} if required else {}) | (
        {"additionalProperties": False} if closed else {}
    )
    return {"type": "object", "properties": schemas, **limits}


def _schema(item: Any, strict: bool, *, optional: bool = False) -> Item:
    if not isinstance(item, dict) or str(item.get("kind")) not in _TYPES:
        raise ValueError(f"Each output and parameter needs a `kind`, one of: {', '.join(_TYPES)}.")
    schema = {"type": _TYPES[item["kind"]], **_given(item, "description")}
    if isinstance(item.get("enumValues"), list):
        schema["enum"] = item["enumValues"]
    if item["kind"] == "array":
        schema["items"] = _schema(item.get("items") or {"kind": "string"}, strict)
    if item["kind"] == "object":
        schema |= _object(item.get("properties"), strict, closed=True)
    if optional or item.get("nullable"):
        schema["type"] = [schema["type"], "null"]
        if "enum" in schema and None not in schema["enum"]:
            schema["enum"] = [*schema["enum"], None]
    return schema


def _given(item: Item, *keys: str) -> Item:
    return {key: item[key] for key in keys if item.get(key)}
