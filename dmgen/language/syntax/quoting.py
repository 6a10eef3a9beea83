"""Quotes a string as a text literal of the language, for generated programs and for hints."""

from __future__ import annotations

import json


def text_literal(value: str) -> str:
    return json.dumps(value, ensure_ascii=not value.isprintable()).replace("{", "{{").replace("}", "}}")
