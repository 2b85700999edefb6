"""`tickerbook demo --ui`, over HTTP and in headless Chromium."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

import pytest
import requests
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import frame_to_be_available_and_switch_to_it
from selenium.webdriver.support.wait import WebDriverWait

from tickerbook.core.issues import Issue, open_issues
from tickerbook.local.airflow_api import AirflowApi
from tickerbook.local.airflow_home import SINGLE_RUNS
from tickerbook.local.ports import free_port
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.warehouse.connection import connect, scalar

MARKUP = "<img src=x onerror=\"document.title='run'\"> & <b>Sons</b>"
PAGES = ["", "issues", "securities?q=FB", "security?id=11", "curves", "series", "console.css"]


class Console:
    def __init__(self, address, passwords, conn):
        self.address, self.passwords, self.conn = address, passwords, conn

    def session(self, user):
        login = {"username": user, "password": self.passwords[user]}
        session = requests.Session()
        session.cookies["_token"] = requests.post(f"{self.address}/auth/token", json=login).json()["access_token"]
        return session

    def url(self, page):
        return f"{self.address}/tickerbook/{page}"

    def new_issue(self, key):
        open_issues(self.conn, [Issue("test", key, "warning", MARKUP, evidence={"name": MARKUP})])
        return scalar(self.conn, "SELECT max(issue_id) FROM ops.issues")

    def resolution(self, issue_id):
        return scalar(self.conn, "SELECT resolution FROM ops.issues WHERE issue_id = %s", [issue_id])


@pytest.fixture(scope="module")
def console(demo_home):
    airflow = demo_home / "demo" / SINGLE_RUNS
    (airflow / "airflow.cfg").write_text("[core]\nsimple_auth_manager_users = admin:admin,reader:viewer\n")
    port = free_port()
    command = [sys.executable, "-m", "tickerbook", "demo", "--ui", "--port", str(port)]
    environment = os.environ | {"TICKERBOOK_HOME": str(demo_home)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as ui:
        try:
            assert any("Log in as admin" in line for line in ui.stdout)
            passwords = json.loads((airflow / "simple_auth_manager_passwords.json.generated").read_text())
            with connect(EmbeddedServer(demo_home / "demo").url()) as conn:
                yield Console(f"http://127.0.0.1:{port}", passwords, conn)
        finally:
            ui.send_signal(signal.SIGINT)
            ui.communicate(timeout=120)


@pytest.fixture(scope="module")
def browser(console):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", "window-size=1400,1150", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.implicitly_wait(60)
        driver.get(f"{console.address}/plugin/tickerbook")
        driver.find_element(By.NAME, "username").send_keys("admin")
        driver.find_element(By.NAME, "password").send_keys(console.passwords["admin"] + "\n")
        driver.find_element(By.CSS_SELECTOR, "a[href$='plugin/tickerbook']")
        yield driver


def open_console(browser, console, theme="light"):
    browser.switch_to.default_content()
    browser.execute_script("localStorage.theme = arguments[0]", theme)
    browser.get(f"{console.address}/plugin/tickerbook")
    WebDriverWait(browser, 60).until(frame_to_be_available_and_switch_to_it((By.TAG_NAME, "iframe")))


def follow(browser, link_text, then):
    browser.find_element(By.LINK_TEXT, link_text).click()
    return browser.find_element(By.CSS_SELECTOR, then)


def screenshot(browser, name):
    if folder := os.environ.get("SCREENSHOTS"):
        browser.save_screenshot(Path(folder) / f"{name}.png")


def test_an_anonymous_request_gets_401(console):
    assert {requests.get(console.url(page)).status_code for page in PAGES} == {401}
    assert requests.post(console.url("issues"), data={"issue_id": 1}).status_code == 401
    assert requests.get(console.url("openapi.json")).status_code == 404


def test_pages_load_nothing_from_elsewhere_and_explain_bad_input(console):
    reader = console.session("reader")
    for page in PAGES:
        response = reader.get(console.url(page))
        assert response.status_code == 200, page
        assert not re.search(r'(src|href)="(https?:)?//|url\(', response.text)
    for page in ("security?id=x", "security?id=99999", "curves?day=soon", "series?subject=NOPE", "securities?q=%00"):
        assert reader.get(console.url(page)).status_code == 400, page


def test_a_tenor_that_the_curve_lacks_keeps_the_form(console):
    page = console.session("reader").get(console.url("series?subject=UST_BILLS&tenor=10Y")).text
    assert "No UST_BILLS 10Y is stored" in page and 'name="tenor"' in page


def test_search_takes_past_tickers_names_and_identifiers(console):
    reader = console.session("reader")
    for text in ("fb", "meta platforms", "1326801", "11"):
        assert "security?id=11" in reader.get(console.url("securities"), params={"q": text}).text
    assert "Nothing matches" in reader.get(console.url("securities"), params={"q": "%_"}).text


def test_closing_needs_an_editor_and_the_pages_own_token(console):
    issue_id, admin, reader = console.new_issue("by http"), console.session("admin"), console.session("reader")
    token = re.search(r'name="token" value="(\w+)"', admin.get(console.url("issues")).text)[1]
    form = {"issue_id": issue_id, "token": token}
    assert 'name="token"' not in reader.get(console.url("issues")).text
    assert "needs a role" in reader.post(console.url("issues"), data=form).text
    assert admin.post(console.url("issues"), data={"issue_id": issue_id}).status_code == 403
    assert admin.post(console.url("issues"), data=form, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert console.resolution(issue_id) is None
    admin.post(console.url("issues"), data=form)
    assert console.resolution(issue_id) == "closed by admin"


@pytest.mark.parametrize(("theme", "page_colour"), [("light", "255, 255, 255"), ("dark", "11, 18, 32")])
def test_a_walk_through_every_page(browser, console, theme, page_colour):
    open_console(browser, console, theme)
    assert "universe.equity_universe" in browser.find_element(By.TAG_NAME, "table").text
    assert page_colour in browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color")
    screenshot(browser, f"health-{theme}")

    browser.find_element(By.NAME, "q").send_keys("fb\n")
    follow(browser, "META", then="#statements")
    text = browser.find_element(By.TAG_NAME, "main").text
    assert all(part in text for part in ("Roundhill", "Member of sp500", "TotalRevenue", "ended by rename"))
    assert len(browser.find_elements(By.CSS_SELECTOR, "g.line1 rect")) == 4
    screenshot(browser, f"security-{theme}")

    assert "Treasury" in follow(browser, "Curves", then="main:has(g.line2 polyline)").text
    screenshot(browser, f"curves-{theme}")
    revision = follow(browser, "Series", then="circle.marked title")
    assert revision.get_attribute("textContent") == "2022-06-08: 0.82 revised to 0.79"
    assert "Federal Reserve Bank of New York" in browser.find_element(By.TAG_NAME, "main").text
    screenshot(browser, f"series-{theme}")
    assert [entry for entry in browser.get_log("browser") if "/tickerbook/" in entry["message"]] == []


def test_the_sample_has_task_logs_and_runs_what_is_triggered_or_cleared(console):
    api, runs = AirflowApi(console.address, "admin", console.passwords["admin"]), "dags/universe_update/dagRuns"

    def log_of(run_id, task_id, attempt=1):
        return str(api.call("GET", f"{runs}/{quote(run_id)}/taskInstances/{task_id}/logs/{attempt}")["content"])

    def finished_runs():
        deadline = time.monotonic() + 300
        while api.is_running("universe_update"):
            assert time.monotonic() < deadline
            time.sleep(1)
        return {run["dag_run_id"]: run["state"] for run in api.call("GET", runs)["dag_runs"]}

    (played,) = finished_runs()
    assert "bitstamp: read in" in log_of(played, "update_crypto_universe")
    api.trigger("universe_update")
    again = {"dry_run": False, "only_failed": False, "dag_run_id": played, "task_ids": ["land_crypto_universe"]}
    api.call("POST", "dags/universe_update/clearTaskInstances", again)
    (triggered,) = (states := finished_runs()).keys() - {played}
    assert set(states.values()) == {"success"}
    assert "bitstamp: read in" in log_of(triggered, "update_crypto_universe")
    assert "universe.crypto_universe: 0 added" in log_of(played, "land_crypto_universe", attempt=2)
    assert {run["run_type"] for run in api.call("GET", "dags/~/dagRuns")["dag_runs"]} == {"manual"}


def test_health_links_to_the_run_in_airflow(browser, console):
    open_console(browser, console)
    browser.find_element(By.LINK_TEXT, "listed_universe_repair").click()
    browser.switch_to.default_content()
    browser.find_element(By.XPATH, "//*[text()='capture_directory']")
    assert "/dags/listed_universe_repair/runs/manual__" in browser.current_url


def test_markup_stays_text_and_an_issue_closes_from_the_page(browser, console):
    console.conn.execute("UPDATE universe.era_rows SET name = %s WHERE ticker = 'CFVIU'", [MARKUP])
    issue_id = console.new_issue("in the browser")
    open_console(browser, console)
    browser.find_element(By.NAME, "q").send_keys("<b>Sons\n")
    assert follow(browser, "CFVIU", then="h1 .muted").text == MARKUP
    assert browser.execute_script("return [document.title, document.querySelector('img, b')]") == ["tickerbook", None]

    follow(browser, "Issues", then="summary").click()
    assert browser.find_element(By.TAG_NAME, "dd").text == MARKUP
    browser.find_element(By.CSS_SELECTOR, f"input[value='{issue_id}']").click()
    browser.find_element(By.NAME, "note").send_keys("seen")
    screenshot(browser, "issues")
    browser.find_element(By.ID, "close").click()
    assert WebDriverWait(browser, 60).until(lambda _: console.resolution(issue_id)) == "closed by admin: seen"
