"""A year of a shop, played day by day, with several actions whose effects are known."""

import numpy as np
import pandas as pd

START, N_DAYS, N = pd.Timestamp("2023-01-01"), 330, 4000
HORIZON = 56
MAILING_DAYS = (110, 180, 250)
FADING = 24 * 0.5 ** np.arange(8)  # the letter's, by week
VOUCHER, CLUB_A_WEEK, WELCOME, MINUTES = 30.0, 5.0, 40.0, 7.0


def tables(seed=0):
    rng, day, everyone = np.random.default_rng(seed), np.arange(N_DAYS), np.arange(N)
    arrived = np.where(everyone < 3000, 0, rng.integers(90, 260, N))
    season = 1 + 0.5 * np.sin(day / 25)
    chance = rng.gamma(4, 0.015, (N, 1)) * season * (day >= arrived[:, None])
    orders = (rng.random((N, N_DAYS)) < chance) | (day == arrived[:, None]) & (day > 0)
    lately = np.pad(orders.cumsum(axis=1), [(0, 0), (91, 0)])
    lately = lately[:, 90:-1] - lately[:, :N_DAYS]  # in the 90 days before each
    who, when = np.nonzero(orders)
    lines = [(who, when, rng.gamma(9, 2, len(who)), rng.choice(["tea", "bread"], len(who)))]
    events, minutes = [], rng.poisson(3, (N, N_DAYS // 7)) * 1.0

    def add(customers, days, amount, category="bread"):
        lines.append((customers, days, np.full(len(customers), amount), category))

    for mailed in MAILING_DAYS:
        letter = rng.random(N) < 0.03 * lately[:, mailed]
        # The voucher goes mostly to those who get the letter, on the same day.
        voucher = (rng.random(N) < np.where(letter, 0.6, 0.1)) & (arrived < mailed)
        kinds = rng.choice(["letter_a", "letter_b"], letter.sum())
        events += [(everyone[letter], mailed, kinds), (everyone[voucher], mailed, "voucher")]
        for week, effect in enumerate(FADING):
            add(everyone[letter], mailed + 7 * week + rng.integers(0, 7, letter.sum()), effect)
        add(everyone[voucher], mailed + rng.integers(0, HORIZON, voucher.sum()), VOUCHER, "tea")
        events.append((everyone[voucher & (everyone % 2 == 0)], mailed, "leaflet"))
        events.append((everyone[voucher], mailed + 9, "called"))
        minutes[voucher, mailed // 7 + 2] += MINUTES
    events.append((rng.integers(0, 3000, N), rng.integers(0, N_DAYS, N), "called"))
    # Customers join the club at the till, and pay a fee.
    joins = orders & (rng.random((N, N_DAYS)) < 0.008) & (day > arrived[:, None] + 30)
    members, joined = everyone[joins.any(axis=1)], joins.argmax(axis=1)[joins.any(axis=1)]
    events.append((members, joined, "joined"))
    add(members, joined + 1, 99.0, "fee")
    for week in range(20):
        add(members, joined + 7 * week + rng.integers(1, 8, len(members)), CLUB_A_WEEK)
    welcomed = everyone[(arrived > 0) & (rng.random(N) < 0.4)]
    events.append((welcomed, arrived[welcomed], "signed_up"))
    add(welcomed, arrived[welcomed] + rng.integers(31, 56, len(welcomed)), WELCOME)
    accounts = everyone[(arrived > 0) & (rng.random(N) < 0.6)]
    accounts = accounts[np.isin(accounts, welcomed) | (accounts % 3 == 0)]  # it adds nothing
    events.append((accounts, arrived[accounts], "account"))
    weekly = [(np.repeat(everyone, minutes.shape[1]), np.tile(7 * day[: minutes.shape[1]], N))]
    return {
        "transactions": _table(lines, ["amount", "category"]),
        "events": _table(events, ["event_name"]),
        "usage": _table([(*weekly[0], minutes.ravel())], ["minutes"]),
    }


def _table(parts, names):
    columns = ["customer_id", "day", *names]
    rows = pd.concat(pd.DataFrame(dict(zip(columns, part, strict=True))) for part in parts)
    rows = rows[rows["day"] < N_DAYS]
    return rows.assign(occurred_at=START + pd.to_timedelta(rows.pop("day"), "D"))
