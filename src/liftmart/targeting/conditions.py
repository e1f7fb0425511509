"""A rule's condition, in words and as SQL on the user's own columns."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from liftmart.arrays import Array
from liftmart.learning.expansion import Expansion
from liftmart.tables.layout import MISSING, OTHER, Layout, NumberColumn, TextColumn
from liftmart.targeting.rules import Leaf, Split
from liftmart.text import literal, plain_name, quoted

UNNAMEABLE = re.compile(r"window[:_].*|first_(day_\w+|seen_on_day)|.*\(rare value \d+\)")


def _in_sql(name: str) -> str:
    """Bare where that is safe, so that any tool's SQL takes it."""
    from sqlglot import Tokenizer

    is_plain = (
        re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.upper() not in Tokenizer.KEYWORDS
    )
    return name if is_plain else quoted(name)


@dataclass(frozen=True)
class Conditions:
    layout: Layout
    expansion: Expansion

    @cached_property
    def _sources(self) -> list[NumberColumn | tuple[TextColumn, str]]:
        """By feature."""
        layout = self.layout
        levels = [(text, level) for text in layout.texts for level in text.levels]
        others = layout.study.features[len(layout.numbers) + len(levels) :]
        return [*layout.numbers, *levels, *(NumberColumn(name=name) for name in others)]

    @cached_property
    def usable(self) -> Array:
        """The features that vary, and whose meaning can be written down."""

        def can_name(j: int) -> bool:
            source = self._sources[j]
            if isinstance(source, tuple):
                return source[1] not in (OTHER, *source[0].rare)
            is_made = j >= len(self.layout.numbers) and UNNAMEABLE.fullmatch(source.name)
            return not (source.is_text or is_made)

        return np.array([j for j in self.expansion.plain if can_name(j)], int)

    @cached_property
    def anchors(self) -> Array:
        return np.array([0.0 if isinstance(s, tuple) else s.anchor for s in self._sources])

    def _of_level(self, name: str, level: str, is_so: bool) -> tuple[str, str]:
        column, word = _in_sql(name), "is" if is_so else "is not"
        if level == MISSING:
            return f"{name} {word} missing", f"nullif(trim({column}), '') {word} null"
        equal = f"{column} = {literal(level)}"
        other = f"({column} <> {literal(level)} or {column} is null)"
        return f"{name} {word} {level!r}", equal if is_so else other

    def _of_number(self, source: NumberColumn, split: Split) -> tuple[str, str]:
        name, (j, threshold, is_above) = plain_name(source.name), split
        shown = value = f"{threshold + source.anchor:.15g}"
        relation = "is over" if is_above else "is at most"
        if source.is_time:
            shown = str(np.datetime64(round((threshold + source.anchor) * 86_400), "s"))
            shown = shown.replace("T", " ").removesuffix(" 00:00:00")
            value = f"{'timestamp' if ' ' in shown else 'date'} '{shown}'"
            relation = "is after" if is_above else "is no later than"
        words, sql = (
            f"{name} {relation} {shown}",
            f"{_in_sql(name)} {'>' if is_above else '<='} {value}",
        )
        if source.is_flag:
            truth = str(is_above).lower()
            words, sql = f"{name} is {truth}", f"{_in_sql(name)} = {truth}"
        if j in self.expansion.flagged and (self.expansion.fill[j] > threshold) == is_above:
            return f"{words} or missing", f"({sql} or {_in_sql(name)} is null)"
        return words, sql

    def of(self, leaf: Leaf) -> tuple[str, str]:
        """A later split on the same side of a feature is the tighter, and replaces the earlier."""
        parts = []
        for split in {(one.feature, one.is_above): one for one in leaf.splits}.values():
            source = self._sources[split.feature]
            if isinstance(source, tuple):
                parts.append(self._of_level(plain_name(source[0].name), source[1], split.is_above))
            else:
                parts.append(self._of_number(source, split))
        words, sql = zip(*parts or [("everyone", "true")], strict=True)
        return ", and ".join(words), " and ".join(sql)
