"""Fits the daily hazard of acting, by maximum likelihood with weak priors."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from liftmart.arrays import Array
from liftmart.designs.observational.pace import Pace, hazard_parts
from liftmart.designs.observational.window_days import Basket, Days
from liftmart.passes.block import LEAD_DAYS, uniform

QUIET_DAYS_PER_ACT = 10
MIN_QUIET_DAYS = 40_000
FOLLOWS_ORDERS_Z = 2.5
LAG_PRIOR = 0.02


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
            factors = hazard_parts(
                slopes, np.ones(2), self.u, np.ones((1, len(self.season)), np.float32)
            )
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
        expected = self.weight * self.season * hazard_parts(slopes, rates, self.u, self.lags)[0]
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
    is_recent = (days.ordered[LEAD_DAYS:] > 0) | (days.lull <= 3)
    need = season[day] * (1 + 2 * is_recent[days.waits])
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
