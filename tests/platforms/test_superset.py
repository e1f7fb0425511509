"""Superset, in an environment of its own, on the address and the dashboard that serve gives."""

import json
import os
import shutil
import subprocess
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

from liftmart.contracts import contracts
from liftmart.serving.superset import CHARTS
from liftmart.session.stopping import is_listening
from tests.platforms import servers, tools
from tests.platforms.machine import MEMBERS, SPEC, machine

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
CONFIG = """
SECRET_KEY = "for a test, and long enough for Superset to accept it"
WTF_CSRF_ENABLED = TALISMAN_ENABLED = False
"""


@pytest.fixture
def superset(tmp_path):
    (home := tmp_path / "superset").mkdir()
    (home / "config.py").write_text(CONFIG)
    program, (port,) = tools.superset() / "superset", servers.free_ports(1)
    given = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    given |= {"SUPERSET_HOME": str(home), "SUPERSET_CONFIG_PATH": str(home / "config.py")}
    admin = "--username admin --password admin --firstname a --lastname b --email a@example.com"
    for words in ("db upgrade", f"fab create-admin {admin}", "init"):
        subprocess.run([program, *words.split()], env=given, check=True, capture_output=True)
    with servers.running([program, "run", "-h", "127.0.0.1", "-p", port], home / "log", env=given):
        servers.wait_until(lambda: is_listening("127.0.0.1", port))
        yield f"http://127.0.0.1:{port}"


def test_superset_lists_the_marts_and_draws_the_dashboard(tmp_path, superset):
    with (
        machine(tmp_path / "project") as shop,
        shop.serving() as address,
        sync_playwright() as tool,
    ):
        shop.run("liftmart", "sql", f"create table members using parquet as {MEMBERS}")
        shop.write_spec(SPEC)
        shop.run("dbt", "run")
        (estimate,) = shop.rows("select estimate from att")["estimate"]

        browser = tool.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(base_url=superset, viewport={"width": 1400, "height": 2100})
        page.route(lambda url: not url.startswith(superset), lambda route: route.abort())
        page.set_default_timeout(120_000)
        page.goto("/login/")
        page.fill("#username", "admin")
        page.fill("#password", "admin")
        page.click("[type=submit]")
        page.wait_for_url("**/welcome/**")

        def api(method, path, **options):
            answer = page.request.fetch(
                f"/api/v1/{path}", method=method, timeout=120_000, **options
            )
            assert answer.ok, answer.text()[:1000]
            return answer.json()

        added = api("POST", "database/", data={"database_name": "typed", "sqlalchemy_uri": address})
        listed = api("GET", f"database/{added['id']}/tables/?q=(schema_name:liftmart)")["result"]
        assert {(one["value"], one["type"]) for one in listed} == {
            ("members", "table"),
            *((mart, "view") for mart in contracts()),
        }
        api(
            "POST",
            "dataset/",
            data={"database": added["id"], "schema": "liftmart", "table_name": "htt"},
        )

        content = (shop.folder / "warehouse" / "superset_dashboard.zip").read_bytes()
        form = {
            "formData": {"name": "dashboard.zip", "mimeType": "application/zip", "buffer": content},
            "passwords": json.dumps({"databases/liftmart.yaml": urlparse(address).password}),
        }
        api("POST", "dashboard/import/", multipart=form)
        page.goto(api("GET", "dashboard/")["result"][0]["url"])
        try:
            expect(page.locator(".chart-container canvas")).to_have_count(1, timeout=120_000)
            expect(page.get_by_text(f"{estimate:.4g}").first).to_be_visible(timeout=120_000)
            expect(page.get_by_text("No cost is given").first).to_be_visible(timeout=120_000)
            expect(page.locator(".chart-slice")).to_have_count(len(CHARTS))
            expect(page.get_by_text("error", exact=False)).to_have_count(0)
        finally:
            page.screenshot(path=tmp_path / "dashboard.png")
