"""What a tool returned, without what carried it: MCP results, content blocks, and JSON or Python inside strings."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from auditor.logs.tools.names import terms

_MOST_LAYERS = 8
_MOST_LITERAL_CHARACTERS = 1 << 20
_STRUCTURE = re.compile(r"""[\[{"]|\w+\(\w+=|(?:null|None|\d{1,9}(?:\.\d+)?)$""")
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)
_AFTER_WORDS = re.compile(r"(?:\n|: )\s*(?=[\[{])")
_SPACE = re.compile(r"\s*")
_LENIENT = json.JSONDecoder(strict=False)

_MCP_KEYS = terms("content structuredContent structured_content isError is_error _meta meta resultType type data")
_BLOCK_KEYS = terms("type text json value resource annotations _meta meta cache_control citations id")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "json", "content", "error-text", "error-json")
_MEDIA_BLOCKS = ("image", "audio", "resource_link", "input_image")


class Unwrapped(NamedTuple):
    value: Any
    failed: bool
    """The transport itself says so."""


def unwrapped(value: Any) -> Unwrapped:
    failed = False
    for _ in range(_MOST_LAYERS):
        inner = decoded(value) if isinstance(value, str) else _carried(value)
        if inner is value:
            break
        if isinstance(value, dict):
            failed |= bool(value.get("isError") or value.get("is_error")) or str(value.get("type")).startswith("error")
        value = inner
    return Unwrapped(value, failed)


def result_text(content: Any) -> str | None:
    """As a store keeps it."""
    if _are_blocks(content) and all(isinstance(block.get("text"), str) for block in content):
        content = _carried(content)
    return content if content is None or isinstance(content, str) else msgspec.json.encode(content).decode()


def scalars(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Every text and number within a value, with the key that it stands under."""
    waiting = [(name, value)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += [(name, member) for member in value]
        elif isinstance(value, str) and value.startswith(("[", "{")) and (inner := decoded(value)) is not value:
            waiting.append((name, inner))
        elif value is not None and not isinstance(value, bool):
            yield name, str(value)


def _carried(value: Any) -> Any:
    """One layer off, or else the value itself."""
    if isinstance(value, list):
        if not _are_blocks(value):
            return value
        parts = [_payload(block) for block in value if block.get("type") not in _MEDIA_BLOCKS]
        return "\n".join(part if isinstance(part, str) else json.dumps(part) for part in parts) if parts else value
    if not isinstance(value, dict) or len(value) > len(_MCP_KEYS):
        return value
    if "result" in value and (len(value) == 1 or "jsonrpc" in value or value.get("type") == "function_result"):
        return value["result"]
    if value.keys() <= _MCP_KEYS:
        structured, content = value.get("structuredContent", value.get("structured_content")), value.get("content")
        if structured is not None:
            return structured
        if content == [] or _are_blocks(content) or (isinstance(content, str) and "data" not in value):
            return content
    return _payload(value) if _is_block(value) and value.get("type") not in _MEDIA_BLOCKS else value


def _are_blocks(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_block, value))


def _is_block(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if (kind := value.get("type")) is None:
        return len(value) == 1 and "json" in value
    if kind in _MEDIA_BLOCKS:
        return "mimeType" in value or "source" in value
    return kind in (*_TEXT_BLOCKS, "resource") and value.keys() <= _BLOCK_KEYS and _payload(value) is not None


def _payload(block: dict[str, Any]) -> Any:
    if isinstance(resource := block.get("resource"), dict):
        block = resource
    return next((block[key] for key in ("text", "json", "value") if key in block), None)


def decoded(text: str) -> Any:
    """JSON, a value as Python prints it, or several in a row as a list; else the text itself."""
    bare = text.strip()
    if bare[:1] == "`" and (fenced := _FENCED.fullmatch(bare)):
        bare = fenced[1].strip()
    if _STRUCTURE.match(bare):
        for read in (msgspec.json.decode, _in_a_row, _literal):
            try:
                return read(bare)
            except (ValueError, msgspec.DecodeError, SyntaxError, RecursionError, MemoryError):
                continue
    return text


def after_words(text: str) -> Any:
    """The JSON that ends a text such as `Results: [...]`, or None."""
    start = _AFTER_WORDS.search(text) if text.rstrip().endswith(("]", "}")) else None
    value = decoded(text[start.end() :]) if start else None
    return None if isinstance(value, str) else value


def _in_a_row(text: str) -> Any:
    """Python's MCP server gives each row of a list a block of its own."""
    values, end = [], 0
    while end < len(text):
        value, end = _LENIENT.raw_decode(text, end)
        values.append(value)
        end = _SPACE.match(text, end).end()  # type: ignore[union-attr]
    return values if len(values) > 1 else values[0]


def _literal(text: str) -> Any:
    if len(text) > _MOST_LITERAL_CHARACTERS:
        raise ValueError
    with warnings.catch_warnings(action="ignore"):
        return _plain(ast.parse(text, mode="eval").body)


def _plain(node: ast.expr) -> Any:
    """Nothing is run: `Document(id=1)` becomes an object of its keywords, and `Decimal('2')` its own text."""
    match node:
        case ast.List(items) | ast.Tuple(items):
            return list(map(_plain, items))
        case ast.Dict(keys, values):
            return {str(_plain(key)): _plain(value) for key, value in zip(keys, values, strict=True) if key}
        case ast.Call(keywords=[_, *_] as keywords):
            return {str(keyword.arg): _plain(keyword.value) for keyword in keywords}
        case ast.Constant(str() | int() | float() | None as value):
            return value
        case ast.Call() | ast.UnaryOp(ast.USub()) | ast.Constant(bytes()) | ast.Name("nan"):
            return ast.unparse(node)
    raise ValueError
