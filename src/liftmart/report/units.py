"""What an outcome is counted in, and its figures with that unit."""

import re
from dataclasses import dataclass

from liftmart.findings import Row
from liftmart.report.numbers import ABSENT, number
from liftmart.text import in_words

MONEY = re.compile(r"(^|[_:.])(spend|spent|sales|revenue|profit|margin|amount|ltv|clv)($|[_:\d])")
COUNTS = re.compile(r"(orders|events)[_:]")
NOT_MONEY = re.compile(r"^(n|num)_|(^|_)(count|share|rate|ratio|pct|percent|log|calls|days)($|_)")


@dataclass(frozen=True)
class Unit:
    name: str  # it follows "in"
    before: str = ""
    after: str = ""
    times: float = 1

    def scaled(self, value: float | None) -> float | None:
        return None if value is None else self.times * value

    def bare(self, value: float | None, error: float | None = None, signed: bool = False) -> str:
        """For a table, whose heading has the unit."""
        return number(self.scaled(value), signed, self.scaled(error))

    def amount(self, value: float | None, error: float | None = None, signed: bool = False) -> str:
        if value is None:
            return ABSENT
        text = self.bare(value, error, signed)
        text += "0" * bool(self.before and text[-2:-1] == ".")  # $1.50, not $1.5
        return re.sub(r"(?=\d)", lambda _: self.before, text, count=1) + self.after

    def total(self, value: float | None, signed: bool = False) -> str:
        """To three digits, since the rest are noise."""
        return self.amount(value and float(f"{value:.3g}"), signed=signed)

    def between(self, low: float, high: float) -> str:
        error = (high - low) / 4
        return f"{self.amount(low, error).removesuffix(self.after)} to {self.amount(high, error)}"


PLAIN = Unit("")
POINTS = Unit("percentage points", after=" points", times=100)
SHARE = Unit("percent", after="%", times=100)
CUSTOMERS = Unit("customers", after=" customers")


def money(currency: str | None) -> Unit:
    if not currency:
        return Unit("your currency")
    return Unit(currency, after=f" {currency}") if currency.isalpha() else Unit(currency, currency)


def unit_of(result: Row, currency: str | None = None) -> Unit:
    """A table's outcome is money only if its name says so."""
    name = in_words(result["outcome"])
    if result["is_rate"]:
        return POINTS
    if result["as_of"] and (counted := COUNTS.match(name)):
        return Unit(counted[1], after=f" {counted[1]}")
    measure = re.split(r"[:/]", name.removeprefix("sum:"))[0]
    if MONEY.search(measure) and not NOT_MONEY.search(measure):
        return money(currency)
    return Unit(f"units of {re.sub(r'_[0-9]+d$', '', result['outcome']).removeprefix('sum:')}")
