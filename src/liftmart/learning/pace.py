"""Compares takers with controls who were as active up to the day of acting.

Many actions follow an order, so takers are for that reason alone still shopping. What they buy
after acting may be the effect, so it must not be adjusted for. A daily hazard separates the two:

    h(t) = season(t) * [exp(a . u(t)) + exp(b . u(t)) * sum over k of lag(k) * ordered(t - k)]

The first part acts at any time and the second after an order; u(t) is what is known by day t. With
S(t) = exp(-sum of h through t), a control's weight is 1 / S(end) - 1. The outcome model m0 gains
what the days so far reveal, in the form that keeps the estimate doubly robust (Robins and
Rotnitzky's augmentation for censoring).
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.passes.block import LEAD_DAYS, uniform

MAX_ODDS = 99.0
QUIET_DAYS_PER_ACT = 10
MIN_QUIET_DAYS = 40_000
FOLLOWS_ORDERS_Z = 2.5
CHUNK_ROWS = 2048
LAG_PRIOR = 0.02
LULLS = np.array([1, 7, 14, 21])


class Basket(NamedTuple):
    """The takers' orders on the day of acting, and how a purchase's own lines sit in them."""

    added: float = 0.0  # the share that came on top of an order; the rest replaced a line
    most_lines: float = np.inf  # in any control's day
    stands_alone: bool = False  # it may be no shopping trip at all, as a fee is not
    least_spend: float = 0.0  # nearly all that come with an event are larger


@dataclass(frozen=True)
class Days:
    """Some customers' action windows. Arrays are (days, rows)."""

    activity: Array  # (2, lead and window days, rows): lines, spend
    acted: Array  # (2, rows): the day, -1 for a control; the action's own lines on it
    before: Array  # (covariates, rows) from before the window
    is_purchase: bool
    basket: Basket = field(default_factory=Basket)

    def part(self, rows: slice | Array) -> "Days":
        activity, acted, before = (a[..., rows] for a in (self.activity, self.acted, self.before))
        return replace(self, activity=activity, acted=acted, before=before)

    @cached_property
    def ordered(self) -> Array:
        """With the lead days."""
        return np.asarray(self.activity[0] > 0, np.float32)

    @cached_property
    def acts(self) -> Array:
        return np.asarray(np.arange(len(self.ordered) - LEAD_DAYS)[:, None] == self.acted[0])

    @cached_property
    def waits(self) -> Array:
        """The days on which a customer could have acted, and did not."""
        last = np.where(self.acted[0] < 0, len(self.acts), self.acted[0])
        could = self.ordered[LEAD_DAYS:] > 0 if self.is_purchase else True
        return np.asarray((np.arange(len(self.acts))[:, None] < last) & could)

    @cached_property
    def today(self) -> tuple[Array, Array, Array]:
        """Orders, lines and spend. A purchase's price, and lines that it added, say nothing."""
        ordered, (lines, spend) = self.ordered[LEAD_DAYS:], self.activity[:, LEAD_DAYS:]
        if not self.is_purchase:
            return ordered, lines, spend
        own = self.acts * np.float32(self.basket.added) * self.acted[1]
        others = np.clip(lines - own, ordered, self.basket.most_lines, dtype=np.float32)
        return ordered, others, np.zeros_like(spend)

    @cached_property
    def earlier(self) -> Array:
        """(3, days, rows) orders, lines and spend in the window before the day."""
        daily = np.stack([self.ordered[LEAD_DAYS:], *self.activity[:, LEAD_DAYS:]])
        totals = np.zeros_like(daily)
        for day in range(1, daily.shape[1]):  # far faster than cumsum along a short axis
            np.add(totals[:, day - 1], daily[:, day - 1], out=totals[:, day])
        return totals

    @cached_property
    def lull(self) -> Array:
        """The days since the last order before the day, as far back as the activity goes."""
        since = np.ones_like(self.ordered)
        for day in range(1, len(since)):
            since[day] += since[day - 1] * (1 - self.ordered[day - 1])
        return np.asarray(since[LEAD_DAYS:])

    def lags(self, day: Array, row: Array) -> Array:
        """(lags, cells) whether there was an order so many days before."""
        back = np.arange(1 if self.is_purchase else LEAD_DAYS + 1)[:, None]
        return np.asarray(self.ordered[day + LEAD_DAYS - back, row])

    def known(self, day: Array, row: Array) -> Array:
        """(covariates, cells) u(t), before it is standardised."""
        orders, _, spend = self.earlier[:, day, row]
        ordered, lines_today, spend_today = (measure[day, row] for measure in self.today)
        lull = self.lull[day, row] * (1 if self.is_purchase else 1 - ordered)
        logs = np.log1p([orders, spend, lull, lines_today, spend_today])
        # Shops act on rules, such as two weeks without an order or a basket over 100.
        steps = [*(lull > LULLS[:, None] - 1), spend_today > self.basket.least_spend]
        return np.vstack([self.before[:, row], logs, steps, np.log1p(day)], dtype=np.float32)


class Pace(Stored):
    season: StoredArray  # (days,)
    centre: StoredArray  # (covariates,)
    scale: StoredArray
    slopes: StoredArray  # (2, covariates): at any time, after an order
    rates: StoredArray  # (1 + lags,): at any time, then by days since an order
    basket: Basket = Basket()
    # By outcome: its slopes on the window's orders, lines and spend, then on 1 and `before`.
    reveals: dict[int, StoredArray] = {}

    def hazard(self, days: Days) -> Array:
        day, row = np.nonzero(days.waits)
        u = (days.known(day, row) - self.centre[:, None]) / self.scale[:, None]
        parts = _parts(self.slopes, self.rates, u, days.lags(day, row))
        hazard = np.zeros(days.waits.shape, np.float32)
        hazard[day, row] = self.season[day] * parts.sum(axis=0)
        return hazard

    def apply(self, days: Days) -> tuple[Array, dict[int, Array]]:
        """Each control's odds, and by outcome what each customer's m0 gains."""
        days = replace(days, basket=self.basket)
        starts = range(0, max(days.acted.shape[1], 1), CHUNK_ROWS)
        parts = [self._summaries(days.part(slice(i, i + CHUNK_ROWS))) for i in starts]
        odds, elapsed, *so_far = np.concatenate(parts, axis=1)
        usual = np.vstack([np.ones_like(odds), days.before])
        return odds, {
            outcome: (slopes[:3] @ so_far - elapsed * (slopes[3:] @ usual)).astype(np.float32)
            for outcome, slopes in self.reveals.items()
        }

    def _summaries(self, days: Days) -> Array:
        inverse = np.exp(np.minimum(self.hazard(days).cumsum(axis=0), np.log1p(MAX_ODDS)))
        gains, odds = np.diff(inverse, axis=0, prepend=np.float32(1)), inverse[-1] - 1
        mix = np.where(
            days.acted[0] >= 0, days.acts * inverse - gains, gains / np.maximum(odds, 1e-30)
        )
        elapsed = np.arange(1, len(mix) + 1) / len(mix)
        so_far = ((days.earlier + days.today) * mix).sum(axis=1)
        return np.vstack([odds, elapsed @ mix, so_far], dtype=np.float32)


def _parts(slopes: Array, rates: Array, u: Array, lags: Array) -> Array:
    """(2, cells) the two parts of the hazard, without the season."""
    parts = np.exp(np.clip(slopes.astype(np.float32) @ u, -20, 20))
    parts[0] *= rates[0]
    parts[1] *= rates[1:].astype(np.float32) @ lags
    return np.asarray(parts)


@dataclass(frozen=True)
class _Cells:
    """Every day of acting, then a sample of the days of waiting."""

    u: Array
    lags: Array
    season: Array
    weight: Array  # relative to a day of acting
    n_acts: int

    def solve(self, rates: Array, open_slopes: Array) -> tuple[Array, Array]:
        """The likeliest slopes and rates. One that starts at 0 stays there."""
        acts, shape, start = slice(self.n_acts), open_slopes.shape, np.log(rates + 1e-30)
        stretch = np.sqrt(self.n_acts)  # gives the objective about unit curvature

        def unpack(point: Array) -> tuple[Array, Array]:
            slopes, moves = np.split(point / stretch, [open_slopes.size])
            return slopes.reshape(shape) * open_slopes, np.clip(moves, -25, 25)

        def objective(point: Array) -> tuple[float, Array]:
            slopes, moves = unpack(point)
            found = np.exp(start + moves)
            factors = _parts(slopes, np.ones(2), self.u, np.ones((1, len(self.season)), np.float32))
            drive = np.vstack([np.full(len(self.season), found[0]), found[1:] @ self.lags])
            hazard = self.season * (factors * drive).sum(axis=0) + 1e-12
            chance = -np.expm1(-hazard[acts])
            loss = self.weight[self.n_acts :] @ hazard[self.n_acts :] - np.log(chance).sum()
            slope = self.weight.copy()
            slope[acts] = 1 - 1 / chance
            factors *= slope * self.season
            of_slopes = ((factors * drive).astype(np.float32) @ self.u.T + slopes) * open_slopes
            of_rates = found * np.concatenate([[factors[0].sum()], self.lags @ factors[1]])
            prior = ((slopes**2).sum() + LAG_PRIOR * moves @ moves) / 2
            gradient = np.concatenate([of_slopes.ravel(), of_rates + LAG_PRIOR * moves])
            return loss + prior, gradient / stretch

        first = np.zeros(open_slopes.size + len(rates))
        options = {"maxiter": 150, "ftol": 1e-7, "gtol": 1e-2, "maxcor": 30}
        slopes, moves = unpack(
            minimize(objective, first, jac=True, options=options, method="L-BFGS-B").x
        )
        return slopes, np.exp(start + moves) * (rates > 0)

    def follow_orders(self, n_before: int, rate: float) -> bool:
        """Score tests of recent orders against a hazard that ignores them."""
        open_slopes = np.zeros((2, len(self.u)))
        open_slopes[0, [*range(n_before), -1]] = 1
        slopes, rates = self.solve(np.array([rate, *np.zeros(len(self.lags))]), open_slopes)
        expected = self.weight * self.season * _parts(slopes, rates, self.u, self.lags)[0]
        recent = self.lags.cumsum(axis=0)[[0, 3, -1]]
        tested = np.vstack([recent, self.u[n_before : n_before + 3]])
        held = np.vstack([np.ones_like(expected), self.u[open_slopes[0] > 0]])
        root = np.sqrt(expected)
        tested = tested - np.linalg.lstsq((held * root).T, (tested * root).T)[0].T @ held
        score = tested[:, : self.n_acts].sum(axis=1)
        variance = tested**2 @ (expected + expected**2)  # the days of waiting are a sample too
        return bool((score**2 > FOLLOWS_ORDERS_Z**2 * variance + 1e-6).any())


def _season(acts: Array, exposure: Array) -> Array:
    """Each day's rate against the mean, shrunk by as much of its spread as is chance."""
    expected = exposure * acts.sum() / exposure.sum()
    ratio = acts / np.maximum(expected, 1e-9)
    spread = expected @ (ratio - 1) ** 2
    return np.asarray(1 + max(0.0, 1 - len(acts) / max(spread, 1e-9)) * (ratio - 1), np.float32)


def _basket(days: Days) -> Basket:
    """A line that replaces another is as often alone in its order as any line is."""
    lines, past = days.activity[0, LEAD_DAYS:], days.before[1:].mean(axis=0)
    (day, taker), others = np.nonzero(days.acts), lines[days.waits]
    alone = np.mean(lines[day, taker] <= days.acted[1, taker])
    usually = (others == 1).sum() / others.sum()
    added = np.clip(1 - alone / usually, 0, 1) if usually * len(taker) >= 10 else 0.0
    shoppers = past[np.nonzero(days.waits)[1]]
    shortfall = (shoppers.mean() - past[taker].mean()) / max(shoppers.std(), 1e-9)
    were_not_shopping = shortfall > max(0.25, 4 / np.sqrt(len(taker)))
    stands_alone = alone > 0.9 and len(taker) >= 20 and (usually < 0.5 or were_not_shopping)
    return Basket(float(added), float(others.max()), bool(stands_alone))


def fit_pace(days: Days, weight: Array, key: Array) -> Pace | None:
    """None where an event has nothing to do with recent orders. `weight` is 1 for a taker."""
    n_acts, exposure = int(days.acts.sum()), (days.waits + days.acts) @ weight
    if not n_acts or not days.waits.any():
        return None
    if days.is_purchase:
        days = replace(days, basket=_basket(days))
    elif (spend := days.activity[1, LEAD_DAYS:][days.acts]).any():
        days = replace(days, basket=Basket(least_spend=float(np.quantile(spend[spend > 0], 0.01))))
    season = _season(days.acts.sum(axis=1), exposure)
    day, row = np.nonzero(days.waits)
    # Days with an order are the scarce ones, and the days that matter are those with acts.
    need = season[day] * (1 + 2 * days.lags(day, row)[:4].max(axis=0))
    room = max(MIN_QUIET_DAYS, QUIET_DAYS_PER_ACT * n_acts)
    chance = np.minimum(1, need * room / max(need.sum(), 1e-9))
    drawn = uniform(key[row] + day.astype(np.uint64), 7) < chance
    acted = np.nonzero(days.acts)
    day, row = np.concatenate([acted, (day[drawn], row[drawn])], axis=1)
    u = days.known(day, row)
    centre, scale = u[:, :n_acts].mean(axis=1), np.maximum(u.std(axis=1), 1e-3)
    cells = _Cells(
        u=(u - centre[:, None]) / scale[:, None],
        lags=days.lags(day, row),
        season=season[day],
        weight=weight[row] / np.concatenate([np.ones(n_acts), chance[drawn]]),
        n_acts=n_acts,
    )
    rate = n_acts / exposure.sum()
    rates, open_slopes = np.array([0.0, rate]), np.ones((2, len(u)))
    if not days.is_purchase:
        if not cells.follow_orders(len(days.before), rate):
            return None
        usual = cells.lags @ cells.weight / cells.weight.sum()
        excess = cells.lags[:, :n_acts].mean(axis=1) / np.maximum(usual, 1e-6) - 1
        rates = rate * np.array([0.5, *np.maximum(excess - np.median(excess), 0.1)])
    slopes, rates = cells.solve(rates, open_slopes)
    return Pace(
        season=season, centre=centre, scale=scale, slopes=slopes, rates=rates, basket=days.basket
    )


def with_reveals(pace: Pace, days: Days, residuals: dict[int, Array]) -> Pace:
    """Learns from the controls what the window's purchases add to m0, and their usual level."""
    controls = days.acted[0] < 0
    days = days.part(controls)
    usual = np.vstack([np.ones(controls.sum()), days.before])
    totals = np.array([days.ordered[LEAD_DAYS:].sum(axis=0), *days.activity[:, LEAD_DAYS:].sum(1)])
    expected = np.linalg.lstsq(usual.T, totals.T.astype(float))[0]
    surprise = totals - expected.T @ usual
    gram = surprise @ surprise.T
    gram += np.diag(0.01 * np.diag(gram) + 1e-9)
    reveals = {}
    for outcome, residual in residuals.items():
        slopes = np.linalg.solve(gram, surprise @ residual[controls])
        reveals[outcome] = np.concatenate([slopes, expected @ slopes])
    return pace.model_copy(update={"reveals": reveals})
