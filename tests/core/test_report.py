"""The report in a browser, on results whose truth is known."""

import csv
import io
import re
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import liftmart
from benchmarks.customer_effects.lists import shop
from benchmarks.designs.scenarios import offer
from liftmart.report.check_advice import ADVICE
from liftmart.report.marts import read_marts
from liftmart.report.names import in_order, outcome_label, tidy
from liftmart.report.render import render
from liftmart.report.units import unit_of
from liftmart.warehouse.seeds import check_settings
from tests.browser import drawn

ODD = "=1+1 <img src=x> & </script>?#"
ACTIONS = ["coupon_redeemed", "CHEESES", "price_rise", ODD]
QUICK = {"cross_fitting": {"repeats": 1}}


def marts_of(table, spec):
    return read_marts(liftmart.estimate(table, QUICK | spec)._local.query)


def changed(marts, name, action, **values):
    rows = [row | values if row["action"] == action else row for row in marts[name]]
    return marts | {name: rows}


def place(action, outcome="spend"):
    return f"#result?analysis=shop&action={action}&outcome={outcome}"


@pytest.fixture(scope="module")
def marts():
    """A coupon adds 10 on average, and more for the loyal. Cheese adds nothing."""
    rng, n = np.random.default_rng(1), 3000
    table = pd.DataFrame({"loyalty": rng.normal(size=n), "region": rng.choice([ODD, "south"], n)})
    for action, usual in zip(ACTIONS, (-1, -2, -1, -5.5), strict=True):
        table[action] = rng.random(n) < expit(usual + 0.5 * table["loyalty"])
    gain = (8 + 5 * table["loyalty"]) * table["coupon_redeemed"] - 6 * table["price_rise"]
    table["spend"] = 50 + 9 * table["loyalty"] + gain + 8 * rng.normal(size=n)
    table["renewed"] = rng.random(n) < 0.3 + 0.1 * table["coupon_redeemed"]
    spec = {"treatment_column": ACTIONS, "target_column": ["spend", "renewed"]}
    return marts_of(table, spec | {"analysis_name": "shop", "segments": ["region"]})


@pytest.fixture(scope="module")
def html(marts):
    return render(marts, "$")


def listed(page):
    return page.locator(".ranking").first.locator("tbody a:visible").all_inner_texts()


def figures(page, heading):
    section = page.locator("section", has=page.get_by_role("heading", name=heading))
    return section.inner_text(), section.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => JSON.parse(row.dataset.at))"
    )


def test_a_clear_effect_says_how_much_how_sure_and_what_next(html, open_page):
    page = open_page(html, place("coupon_redeemed"))
    verdict = drawn(page).locator(".verdict").inner_text()
    assert 8 < float(re.search(r"raises spend by about \$([\d.]+) per taker", verdict)[1]) < 12
    assert "How sure" in verdict and "Weigh this against what the action costs" in verdict
    assert page.title() == "coupon_redeemed: spend · liftmart"
    assert "Who gains most and least" in drawn(page).inner_text()
    assert ODD in "".join(page.locator(".chart text").all_text_contents())
    page.get_by_role("link", name="renewed").click()
    page.get_by_text(re.compile(r"raises renewed by about [\d.]+ points")).wait_for()


def test_what_could_be_nothing_gets_no_green_and_no_bold_total(html, open_page):
    page = open_page(html, place("CHEESES"))
    verdict = drawn(page).locator(".verdict")
    assert "could be nothing" in verdict.locator("h2").inner_text()
    assert not verdict.locator(".tag.ok, .figures b").count()
    text, (headline, *hidden) = figures(page, "Sensitivity")
    assert "even with no hidden cause" in text and len(hidden) == 4
    assert all(row["low"] < headline["low"] < headline["high"] < row["high"] for row in hidden)


def test_methods_and_balance_have_a_verdict_and_a_limit(marts, html, open_page):
    page = open_page(html, place("price_rise"))
    assert "lowers spend" in drawn(page).inner_text()
    assert re.search(r"They agree.*allows up to \$\d", figures(page, "By method")[0], re.S)
    assert re.search(r"Balanced.*limit for a gap is 0.1", figures(page, "Balance")[0], re.S)
    worse = changed(marts, "method_comparison", "price_rise", agrees=False)
    worse = changed(worse, "feature_balance", "price_rise", difference_after=0.4)
    page = open_page(render(worse), place("price_rise"))
    assert "They disagree" in drawn(page).inner_text()
    assert re.search(r"features are past it.*by less than \d", figures(page, "Balance")[0], re.S)


@pytest.mark.parametrize(
    ("low", "high", "advice"),
    [(100, 900, "Keep it."), (-100, 900, "Keep it small"), (-900, -100, "Cut its cost")],
)
def test_the_next_step_follows_the_net_profit(marts, open_page, low, high, advice):
    profit = {"net_profit": (low + high) / 2, "net_profit_ci_low": low, "net_profit_ci_high": high}
    priced = changed(marts, "action_value", "coupon_redeemed", total_cost=500, **profit)
    page = open_page(render(priced, "SEK"), place("coupon_redeemed"))
    verdict = drawn(page).locator(".verdict").inner_text()
    assert advice in verdict and f"{low} SEK to {high} SEK" in verdict


def test_every_warning_says_whether_it_matters_to_what_and_the_remedy(marts, open_page):
    run, (known, *_) = marts["runs"][0], marts["cautions"]
    caution = known | {"action": ODD, "outcome": "spend", "code": "repeated_lines", "position": 9}
    caution |= {"could_move_by": 3.0, "remedy": "Remove the copies."}
    check = {"run_id": run["run_id"], "status": "warn", "is_blocking": False, "subject": "lines"}
    check |= {"message": "For 1 days, it was 0.2731949985027313."}
    checks = [check | {"check_name": name} for name in ("repeated_lines", "daily_volume")]
    blocked = run | {"run_id": "later", "status": "blocked", "verdict": "blocked"}
    blocked |= {"is_current": False, "is_unresolved": True}
    checks += [check | {"run_id": "later", "check_name": "duplicate_ids"}]
    checks[-1] |= {"status": "fail", "is_blocking": True}
    more = {"cautions": [*marts["cautions"], caution], "quality_checks": checks}
    page = open_page(render(marts | more | {"runs": [run, blocked]}, "$"))
    row = page.locator("tr", has_text=ODD).first.inner_text()
    assert "Few takers" in row and "Lines are repeated" in row
    explained = page.locator(".explained", has_text="Lines are repeated").inner_text()
    assert all(words in explained for words in (ODD, "by about $3", "Remedy: Remove the copies."))
    page.get_by_role("link", name="See why").click()
    page.get_by_text("Blocks the run").wait_for()
    blocking, repeated, volume = page.locator(".check").all_inner_texts()
    assert "Keep one row for each customer" in blocking and f"Yes, to {ODD} on spend" in repeated
    assert "changes no result" in volume and "For 1 day, it was 0.273." in volume


def test_earlier_runs_are_drawn_beside_this_one(marts, open_page):
    earlier = {"run_id": "earlier", "is_current": False, "published_at": datetime.now(UTC)}
    history = [row | earlier for row in marts["att_history"]] + marts["att_history"]
    page = open_page(render(marts | {"att_history": history}), place("CHEESES"))
    drawn(page)
    assert len(figures(page, "Across dates and runs")[1]) == 2


def test_the_list_is_searched_sorted_filtered_and_exported(marts, html, open_page):
    page = open_page(html)
    for typed, found in (("cheeses ", ["CHEESES"]), ("Coupon redeemed", ACTIONS[:1]), ("zz", [])):
        page.get_by_label("Find an action").fill(typed)
        assert listed(page) == found and page.get_by_text("No action matches").is_visible() != bool(
            found
        )
    page.get_by_label("Find an action").fill("")
    page.get_by_role("button", name="Action").first.click()
    assert listed(page) == sorted(ACTIONS, key=str.lower)
    with page.expect_download() as download:
        page.get_by_text("Export CSV").click()
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    att = {(row["action"], row["outcome"]): row["estimate"] for row in marts["att_history"]}
    assert len(rows) == 8 and rows[0]["action"] == f"'{ODD}"
    assert float(rows[3]["estimate"]) == att["price_rise", "spend"]
    page.get_by_label("Show").select_option("down")
    assert listed(page) == ["price_rise"]
    assert -7 < float(page.locator(".effect:visible").first.inner_text()) < -5


def test_back_and_reload_keep_the_filter_and_the_place(html, open_page):
    page = open_page(html, viewport={"width": 1100, "height": 300})
    page.get_by_label("Find an action").fill("e")
    link = page.locator("tbody a", has_text="CHEESES").last
    link.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link.click()
    drawn(page)
    for move in (page.go_back, page.reload):
        move()
        link.wait_for()
        assert page.get_by_label("Find an action").input_value() == "e" and ODD not in listed(page)
        assert page.evaluate("scrollY") == top > 100


def test_a_link_outlives_the_build(marts, html, open_page):
    link = open_page(html).get_by_role("link", name=ODD).first.get_attribute("href")
    fewer = {
        name: [r for r in rows if r.get("action") != "CHEESES"] for name, rows in marts.items()
    }
    page = open_page(render(fewer), link)
    assert ODD in drawn(page).locator("h1").inner_text() and not page.locator("img").count()
    open_page(render(fewer), place("CHEESES")).get_by_text("This result is not here").wait_for()


@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (768, "screen"), (718, "print")])
def test_name_effect_and_warnings_fit_a_phone_a_tablet_and_a4(html, open_page, width, media):
    page = open_page(html, viewport={"width": width, "height": 800})
    page.emulate_media(media=media)
    row = page.locator("tbody tr", has_text=ODD).first
    for part in ("a", ".effect", ".finding", ".warnings .tag"):
        box = row.locator(part).first.bounding_box()
        assert box["width"] > 0 and box["x"] >= 0 and box["x"] + box["width"] <= width
    page.get_by_role("link", name="coupon_redeemed").first.click()
    sections = drawn(page).locator("section")
    assert sections.evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_dark_theme_and_a_chart_saved_for_a_slide(html, open_page):
    from matplotlib.image import imread

    page = open_page(html, color_scheme="dark")
    shade = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert page.evaluate(shade) < 40
    for where in ("#effects", place("coupon_redeemed")):
        page.goto(page.url.partition("#")[0] + where)
        with page.expect_download() as download:
            shown = page.locator("article:visible") if where == "#effects" else drawn(page)
            shown.get_by_text("Save as image").first.click()
        picture = imread(download.value.path(), "png")
        assert picture.shape[:2] == (1080, 1920) and 0.9 < picture[..., :3].mean() < 0.999
    page.get_by_text("Light or dark").click()
    assert page.evaluate(shade) > 200


def _panel(rng):
    unit, period = np.divmod(np.arange(2400), 8)
    treated = period >= np.array([3, 5, 99])[unit % 3]
    table = pd.DataFrame({"unit": unit, "t": period, "d": treated})
    keys = {"design": "difference_in_differences", "id_column": "unit", "time_column": "t"}
    return table.assign(y=2 * treated + period + rng.normal(size=2400)), keys


def _doses(rng):
    dose = rng.uniform(0, 20, 2000)
    table = pd.DataFrame({"x": rng.normal(size=2000), "d": dose})
    return table.assign(y=np.minimum(dose, 10) + rng.normal(size=2000)), {"design": "dose"}


def _offers(rng):
    return offer(rng).table, {"design": "instrument", "instrument_column": "z"}


def _arms(rng):
    keys = {"design": "experiment", "id_column": "id", "treatment_column": "arm"}
    costs = {"cost": {"letter": 0.5, "call": 1}, "value_per_unit": 1, "holdout": 0.1}
    return shop("lines", rng).table, keys | {"control_value": "none", "targeting": costs}


@pytest.mark.parametrize(
    ("make", "headings"),
    [
        (_panel, ["Period by period", "Earlier trends", "By start date"]),
        (_doses, ["Dose by dose", "more adds nothing clear"]),
        (_offers, ["What the offer did", "Who the compliers are"]),
        (_arms, ["Arms", "The test itself"]),
    ],
)
def test_every_design_has_its_page(open_page, make, headings):
    table, keys = make(np.random.default_rng(0))
    page = open_page(
        render(marts_of(table, {"treatment_column": "d", "target_column": "y"} | keys))
    )
    page.locator("tbody a").first.click()
    assert all(words in drawn(page).inner_text() for words in headings)
    if "targeting" in keys:
        page.get_by_role("link", name="See whom to target").click()
        page.get_by_text("The list as rules").wait_for()
        wanted = ("After that cost it should earn", "By budget", '"design": "experiment"')
        assert all(words in drawn(page).inner_text() for words in wanted)


@pytest.mark.lengthy
def test_500_actions_are_small_and_can_be_searched(marts, open_page):
    def copies(rows):
        if not rows or "action" not in rows[0]:
            return rows
        chosen = [r for r in rows if r["action"] == "CHEESES" and r["outcome"] != "renewed"]
        return [row | {"action": f"action {i:03d}"} for row in chosen for i in range(500)]

    html = render({name: copies(rows) for name, rows in marts.items()})
    assert html.count("data-action=") == 500 and len(html.encode()) < 10_000_000
    page = open_page(html)
    page.get_by_label("Find an action").fill("action 123")
    assert listed(page) == ["action 123"]


@pytest.mark.parametrize(
    ("outcome", "is_of_logs", "shown"),
    [
        ("spend_in:tea_7d", True, "-€1.50"),
        ("orders_30d", True, "-1.50 orders"),
        ("events:sales_call_30d", True, "-1.50 events"),
        ("Future Revenue", False, "-€1.50"),
        ("sales_calls", False, "-1.50"),
        ("minutes", False, "-1.50"),
    ],
)
def test_only_money_gets_the_currency(outcome, is_of_logs, shown):
    result = {"outcome": outcome, "as_of": is_of_logs, "is_rate": False}
    assert unit_of(result, "€").amount(-1.5) == shown


def test_names_and_sentences_read_well():
    assert outcome_label({"outcome": "spend_1d", "as_of": True}) == "spend over 1 day"
    assert sorted(["s_14d", "s_21d", "s_7d"], key=in_order) == ["s_7d", "s_14d", "s_21d"]
    assert tidy("21 days, 0.1 days, v1.2345678") == "21 days, 0.1 days, v1.2345678"


def test_every_check_has_advice():
    assert {check["check_name"] for check in check_settings([])} == set(ADVICE)
