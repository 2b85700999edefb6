"""`tickerbook demo --ui`, over HTTP and in headless Chromium. One file, so that one worker starts one of each."""

import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import warnings
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from urllib.parse import quote

import pytest
import requests
from bs4 import BeautifulSoup
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import frame_to_be_available_and_switch_to_it

import tickerbook
from tests.console.browsing import (
    choose,
    find,
    focus,
    follow,
    go,
    go_back,
    next_page,
    press,
    screenshot,
    search,
    shown,
    tap,
    wait,
)
from tests.console.reading import rows_of, text_of
from tests.console.serving import serving
from tests.prices.traded import stock
from tickerbook import clock
from tickerbook.core.issues import Issue, open_issues
from tickerbook.factors.saved import ComparedDay, Comparison, Score, save_comparison
from tickerbook.local import sample
from tickerbook.local.airflow_api import AirflowApi
from tickerbook.local.airflow_home import SINGLE_RUNS
from tickerbook.local.ports import free_port
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.prices.jobs.charts import load_due_charts
from tickerbook.prices.jobs.importing import PriceImportOptions, import_prices
from tickerbook.prices.rules.bars import Mark
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.prices import Traded, serve_prices
from tickerbook.sandbox.story import trading_days
from tickerbook.warehouse.connection import connect, scalar

pytestmark = pytest.mark.long

MARKUP = "<img src=x onerror=\"document.title='run'\"> & <b>Sons</b>"
PAGES = [
    "",
    "issues",
    "securities?q=FB",
    "security?id=11",
    "curves",
    "series",
    "console.css",
    "chart.js",
    "controls.js",
]
PHONE = {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": True}
# A script that lists what is off the screen, too small to read, touching its neighbour, or without its heading.
LAYOUT_PROBLEMS = """
    const box = (each) => each.getBoundingClientRect(), width = document.documentElement.clientWidth;
    const all = (selector) => [...document.querySelectorAll(selector)].filter((each) => box(each).width);
    const touches = (label) => all("text.x").some(
        (other) => other !== label && other.parentNode === label.parentNode
            && box(other).left >= box(label).left && box(other).left < box(label).right);
    return [
        ...all("nav a, caption, th, td, input, select, button, output, text.x, text.y")
            .filter((each) => box(each).left < 0 || box(each).right > width),
        ...all("text.x, text.y").filter((label) => box(label).height < 10),
        ...all("text.x").filter(touches),
        ...all(".scrolls").filter((each) => each.scrollWidth > each.clientWidth),
        ...all(".stacks td").filter((cell) => !getComputedStyle(cell, "::before").content.match(/\\w/)),
    ].map((each) => each.outerHTML)"""


class Console:
    def __init__(self, address, passwords, conn):
        self.address = address
        self.passwords = passwords
        self.conn = conn

    def session(self, user):
        login = {"username": user, "password": self.passwords[user]}
        session = requests.Session()
        session.cookies["_token"] = requests.post(f"{self.address}/auth/token", json=login).json()["access_token"]
        return session

    def url(self, page):
        return f"{self.address}/tickerbook/{page}"

    @cached_property
    def reader(self):
        return self.session("reader")

    def read(self, page, status=200):
        response = self.reader.get(self.url(page))
        assert response.status_code == status, page
        return BeautifulSoup(response.text, "html.parser")

    def security(self, ticker):
        query = "SELECT security_id FROM universe.eras WHERE ticker = %s ORDER BY valid_from DESC"
        return f"security?id={scalar(self.conn, query, [ticker])}"

    def close(self, user, issue_id, note):
        """What the page then says of the closing, without its note on the issues that are left."""
        session = self.session(user)
        token = re.search(r'name="token" value="(\w+)"', session.get(self.url("issues")).text)[1]
        answer = session.post(self.url("issues"), data={"issue_id": issue_id, "token": token, "note": note})
        return text_of(BeautifulSoup(answer.text, "html.parser"), ".note").partition(" No issue needs a person")[0]

    def new_issue(self, key, kind="test"):
        open_issues(self.conn, [Issue(kind, key, "warning", MARKUP, evidence={"name": MARKUP})])
        return scalar(self.conn, "SELECT max(issue_id) FROM ops.issues")

    def resolution(self, issue_id):
        return scalar(self.conn, "SELECT resolution FROM ops.issues WHERE issue_id = %s", [issue_id])


@pytest.fixture(scope="module")
def console(demo_home):
    airflow = demo_home / "demo" / SINGLE_RUNS
    (airflow / "airflow.cfg").write_text("[core]\nsimple_auth_manager_users = admin:admin,ann:user,reader:viewer\n")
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
    for flag in [*flags.split(), "disable-sync", "window-size=1400,1150", "lang=en-US"]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.implicitly_wait(60)
        driver.get(f"{console.address}/plugin/tickerbook")
        driver.find_element(By.NAME, "username").send_keys("admin")
        driver.find_element(By.NAME, "password").send_keys(console.passwords["admin"] + "\n")
        driver.find_element(By.CSS_SELECTOR, "a[href$='plugin/tickerbook']")
        yield driver


def open_console(browser, console):
    browser.get(f"{console.address}/plugin/tickerbook")
    wait(browser, frame_to_be_available_and_switch_to_it((By.TAG_NAME, "iframe")))


@pytest.fixture
def frame(browser, console):
    """The browser, inside Airflow's frame. Loading Airflow's UI takes seconds, so tests share it."""
    if browser.execute_script("return window.parent === window"):
        open_console(browser, console)
    yield browser
    assert [entry for entry in browser.get_log("browser") if is_our_fault(entry)] == []


@pytest.fixture
def own_tab(frame, browser, conn):
    """The browser, in a tab on the test's own warehouse. Other test files read the sample, so it must stay sound."""
    first_tab = browser.current_window_handle
    with serving(conn) as address:
        browser.switch_to.new_window("tab")
        browser.get(f"{address}securities")
        yield browser
        browser.close()
    browser.switch_to.window(first_tab)
    wait(browser, frame_to_be_available_and_switch_to_it((By.TAG_NAME, "iframe")))


def readings(browser, section):
    return [each["text"] for each in json.loads(find(browser, f"{section} .chart").get_attribute("data-readings"))]


def is_our_fault(entry):
    """A page that explains a mistake or asks for a login has a status that the browser logs too."""
    return "/tickerbook/" in entry["message"] and not re.search("status of 40[01]", entry["message"])


def test_a_request_without_a_valid_login_is_asked_to_log_in(console):
    for cookies in ({}, {"_token": "no longer valid"}):
        answers = [requests.get(console.url(page), cookies=cookies) for page in PAGES]
        answers.append(requests.post(console.url("issues"), data={"issue_id": 1}, cookies=cookies))
        assert {(answer.status_code, "Log in</a>" in answer.text) for answer in answers} == {(401, True)}
        assert "No issue was closed" in answers[-1].text
    assert requests.get(console.url("openapi.json")).status_code == 404


def test_pages_load_nothing_from_elsewhere_and_explain_bad_input(console):
    for page in PAGES:
        response = console.reader.get(console.url(page))
        assert response.status_code == 200, page
        assert not re.search(r'(src|<link [^>]*href)="(https?:)?//|url\(', response.text)
    wrong = [f"security?id={each}" for each in ("x", 99999, 10**30, -(10**30))]
    for page in (*wrong, "securities?q=%00", f"securities?q={'a' * 201}", "company?ticker=NOPE", "issues?late_ids=x"):
        assert text_of(console.read(page, 400), "main .note"), page


def test_the_samples_pages_say_so_and_credit_no_vendor(console):
    with_figures = [console.security("MSFT"), console.security("MSFT") + "&source=yahoo", "curves", "series"]
    with_figures.append(console.security("WORK"))  # Only the screener's archive has its prices.
    for address in ["", "issues", "securities", *with_figures]:
        page = console.read(address)
        assert text_of(page, ".sample").startswith("Sample data. Its today is 2022-10-29.")
        credits = re.findall(
            r"(?:Source:|From) (a stand-in for|made up|\w+)", text_of(page, "figure, caption, p.small")
        )
        assert set(credits) <= {"a stand-in for", "made up"} and bool(credits) == (address in with_figures), address
        assert not re.search("Yahoo|Reserve|Treasury", text_of(page, "p.small"))


@pytest.mark.parametrize(
    ("address", "field", "problem"),
    [
        ("series?end=0001-01-01", "end", "out of range"),
        ("series?start=2022-06-02&end=2022-06-01", "start", "before the start"),
        ("series?subject=NOPE", "subject", "There is no subject"),
        ("series?subject=%00", "subject", "not a value"),
        ("series?subject=UST_PAR&tenor=long", "tenor", "not a tenor"),
        ("curves?day=0001-01-01", "day", "out of range"),
        ("curves?against=9999-12-31", "against", "out of range"),
        ("curves?day=soon", "day", "not a day"),
        ("curves?subject=SOFR", "subject", "not a curve"),
        ("security?id=11&end=0001-01-01", "end", "out of range"),
        ("security?id=11&start=2022-06-02&end=2022-06-01", "start", "after the end"),
        ("security?id=11&on=9999-12-31", "on", "out of range"),
    ],
)
def test_a_wrong_input_is_explained_under_its_form(console, address, field, problem):
    page = console.read(address, 400)
    assert problem in text_of(page, "form.controls + .problem")
    assert page.select(f"form.controls [name={field}]:not([type=hidden])")


def test_every_subject_has_a_name_and_opens_on_values_with_distinct_labels(console):
    options = console.read("series").select("[name=subject] option")
    assert "SOFR: Secured Overnight Financing Rate" in [option.text for option in options]
    indices = [f"{name}_INDEX&start=2022-01-04&end=2022-01-06" for name in ("SOFR", "SONIA", "ESTR")]
    for subject in ("UST_BILLS", "UST_REAL", "EUR_AAA", *indices):
        labels = [label.text for label in console.read(f"series?subject={subject}").select("text.y")]
        assert len(set(labels)) == len(labels) > 2, subject


def test_a_series_has_no_line_across_a_missing_month(console):
    def stretches():
        return console.read("series?subject=BGCR").select_one(".chart path")["d"].count("M")

    assert stretches() == 1
    console.conn.execute(
        """UPDATE rates.points SET withdrawn_at = recorded_at WHERE business_date BETWEEN '2022-04-01' AND '2022-04-30'
           AND series_id IN (SELECT series_id FROM rates.series_keys WHERE subject = 'BGCR')"""
    )
    assert stretches() == 2


def test_search_takes_what_people_type(console):
    def first_match(text):
        return rows_of(console.read(f"securities?q={quote(text)}"), "table")[0][0]

    for text in (
        "fb",
        "Meta Platforms Inc",
        "platforms meta",
        "facebook",
        "1326801",
        "CIK0001326801",
        "cik 1326801",
        "11",
    ):
        assert first_match(text) == "META", text
    for text in ("berkshire b", "Berkshire Hathaway Corp class B", "brk-b", "BRKB", "brk b"):
        assert first_match(text) == "BRK.B", text
    assert [first_match(text) for text in ("msf", "twt", "ant", "micro soft")] == ["MSFT", "TWTR", "ELV", "MSFT"]
    for text in ("%_", ".*", "(", "\\", "CIK11", "meta apple"):
        assert "Nothing matches" in console.read(f"securities?q={quote(text)}").text, text


def test_an_era_ends_on_its_last_day_and_a_vacancy_is_named(console):
    page = console.read(console.security("META"))
    stretches = {tuple(row[:4]) for row in rows_of(page, "#eras table")}
    assert stretches >= {
        ("FB", "2022-01-03", "2022-06-08", "Meta Platforms, Inc. - Class A Common Stock"),
        ("FB", "2022-06-09", "", "vacant"),
        ("META", "2021-06-30", "2022-01-30", "Roundhill Ball Metaverse ETF"),
        ("META", "2022-01-31", "2022-06-08", "vacant"),
    }
    assert text_of(page, ".unheld text") == "vacant vacant"
    assert "Last day 2022-10-27" in text_of(console.read(console.security("TWTR")), "#exit")
    assert "last day 2022-10-27" in text_of(console.read("securities?q=TWTR"), "table")


def test_what_would_mislead_has_a_note(console):
    def notes(ticker, choice=""):
        return text_of(console.read(f"{console.security(ticker)}&{choice}"), "main .note")

    assert "count 2 shares for each earlier one" in notes("MSFT", "source=first&frequency=quarterly")
    assert "year to 2021-12-31 was restated after some of its quarters" in notes("TWTR", "frequency=quarterly")
    assert "restated" not in notes("TWTR", "frequency=quarterly&on=2022-07-25")
    assert "in the shares of 2022-08-12" in notes("MSFT", "end=2022-08-12") and "shares of" not in notes("MSFT")
    assert "cover page" in notes("MSFT", "table=balance_sheet")
    assert "last stored bar is of 2022-06-08" in notes("DWPP") and "last stored bar" not in notes("TWTR")
    assert "through the list's last day, 2022-10-29" in text_of(console.read(console.security("TWTR")), ".facts")
    assert "7203.T" in text_of(console.read("securities?q=7203"), "table")


def test_a_statement_can_be_read_as_first_filed_or_as_known_on_a_day(console):
    def net_income(choice):
        page = console.read(f"{console.security('TWTR')}&{choice}")
        return next(row[2] for row in rows_of(page, ".sheet") if row[0] == "net_income")

    assert net_income("on=2022-07-25") == "883,200,000"
    assert net_income("on=2022-07-26") == "restated 220,800,000"
    assert net_income("source=first") == "restated later 883,200,000"
    quarters = console.read(console.security("TWTR") + "&frequency=quarterly")
    assert text_of(quarters, ".sheet tr:has(td):nth-of-type(1) td:nth-of-type(5)").startswith("* ")  # A fourth quarter.
    every = console.read(quarters.find("a", string=re.compile("older periods"))["href"])
    assert [len(page.select(".sheet th.number")) for page in (quarters, every)] == [6, 14]


def test_issues_open_on_those_that_are_open_when_none_needs_a_person(console):
    page = console.read("issues?table=universe.equity_universe")
    assert {row[1] for row in rows_of(page, "table")} == {"rename", "delisting"}
    assert text_of(page, "[name=show] [selected]") == f"All open: {len(rows_of(page, 'table'))}"
    assert (
        "No issue that matches needs a person"
        in console.read("issues?table=universe.equity_universe&show=actionable").text
    )


def test_whoever_closes_an_issue_second_is_told_and_their_note_is_kept(console):
    issue_id = console.new_issue("twice")
    assert console.close("ann", [], "").startswith("Nothing was closed")
    assert console.close("admin", issue_id, "seen") == "Closed 1 issue."
    for _ in range(2):
        said = console.close("ann", issue_id, MARKUP)
        assert said.startswith("1 issue was already closed. Your note was added") and said.endswith(MARKUP)
    assert "Your note" not in console.close("ann", issue_id, " ")
    assert console.resolution(issue_id) == f"closed by admin: seen; note by ann: {MARKUP}"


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


def test_a_walk_through_every_page(frame):
    follow(frame, "Health")
    assert find(frame, "h1").text == "Nothing is stale or unread"  # Nor degraded, which it would count.
    assert "universe.equity_universe" in find(frame, "table").text
    assert "255, 255, 255" in find(frame, "body").value_of_css_property("background-color")
    screenshot(frame, "health")

    search(frame, "Meta Platforms Inc")
    follow(frame, "META")
    assert all(
        part in find(frame, "main").text for part in ("Roundhill", "Member of sp500", "ended by rename", "vacant")
    )
    choose(frame, "source", "yahoo")
    assert ["DilutedAverageShares", "shares"] in [row[:2] for row in rows_of(shown(frame), ".sheet")]
    assert len(shown(frame).select("#statements g.line1 rect")) == 4
    screenshot(frame, "security")

    follow(frame, "Curves")
    assert len(shown(frame).select(".chart path")) == 2
    screenshot(frame, "curves")
    follow(frame, "Series")
    assert text_of(shown(frame), "circle.marked") == "2022-06-08: 0.82 revised to 0.79"
    screenshot(frame, "series")
    choose(frame, "subject", "UST_PAR")
    choose(frame, "subject", "UST_BILLS")  # The form still has the other curve's tenor.
    assert "No UST_BILLS 10Y is stored, so this is 52W." in find(frame, "main").text
    assert find(frame, "h1").text == "UST_BILLS US Treasury bill rates" and shown(frame).select(".chart path")


def test_the_price_chart_shows_splits_and_dividends_and_reads_out_any_day(frame, console):
    go(frame, console.security("MSFT"))
    assert text_of(shown(frame), ".flag.split title") == "2022-08-15: 2-for-1 split"
    assert len(shown(frame).select(".flag.dividend")) == 4
    screenshot(frame, "prices")
    follow(frame, "All")
    assert len(shown(frame).select(".flag.dividend")) == 7

    def read_across_the_split():
        ActionChains(frame, duration=0).move_to_element(find(frame, ".flag.split circle")).perform()
        on_the_day = find(frame, "#prices output").text
        find(frame, "#prices .chart").send_keys(Keys.LEFT)
        return find(frame, "#prices output").text, on_the_day

    query = "SELECT close FROM prices.daily WHERE security_id = universe.resolve('MSFT', day) AND day = %s"
    before, after = (scalar(console.conn, query, [day]) for day in ("2022-08-12", "2022-08-15"))
    split_day = f"2022-08-15: {after:.2f}, {after * 2 / before - 1:+.2%} that day, 2-for-1 split"
    split_day += ". From a stand-in for Yahoo Finance"
    eve, day = read_across_the_split()
    assert day == split_day and float(re.match(r"2022-08-12: ([\d.]+)", eve)[1]) == pytest.approx(before / 2)
    choose(frame, "adjust", "none")
    eve, day = read_across_the_split()
    assert day == split_day and eve.startswith(f"2022-08-12: {before:.2f}")


def test_a_null_return_is_a_break_with_its_reason(frame, console):
    console.conn.execute(
        """UPDATE prices.bars SET marks = marks | %s WHERE day = '2022-03-15' AND series_id IN (
               SELECT o.series_id FROM prices.series_owners o JOIN universe.eras USING (security_id)
               WHERE ticker = 'METV')""",
        [int(Mark.UNEXPLAINED_JUMP)],
    )
    go(frame, console.security("METV"))
    line, band = find(frame, "#prices path").rect, find(frame, ".band rect").rect
    assert line["x"] == pytest.approx(band["x"] + band["width"], abs=2) and band["width"] > 300
    assert "unexplained jump" in find(frame, "#breaks").text
    find(frame, "#prices .chart").send_keys(Keys.HOME)
    assert "no adjusted price" in find(frame, "#prices output").text
    screenshot(frame, "break")


def test_a_restated_figure_is_marked_and_its_filing_opens_outside_the_frame(frame, console):
    go(frame, console.security("TWTR"))
    page = shown(frame)
    assert [row[0] for row in rows_of(page, ".sheet") if "restated" in str(row)] == ["net_income", "eps_diluted"]
    assert rows_of(page, "#restatements + table")[:2] == [
        ["net_income", "2021-12-31", "883,200,000 USD", "10-K of 2022-02-10"],
        ["", "", "220,800,000 USD", "10-K/A of 2022-07-26"],
    ]
    urls = dict(console.conn.execute("SELECT accession, url FROM filings.reports WHERE cik = '0001418091'").fetchall())
    listed = {link.text: link["href"] for link in page.select("#filings + table a")}
    assert len(listed) == 4 and listed.items() <= urls.items()
    link = find(frame, ".sheet .badge + a")
    assert link.get_attribute("href") == scalar(console.conn, "SELECT url FROM filings.reports WHERE form = '10-K/A'")
    frame.execute_script("arguments[0].scrollIntoView({block: 'center'})", link)
    screenshot(frame, "filings")

    # The tests reach no other host, so the link is pointed at this one before it is followed.
    frame.execute_script("arguments[0].href = arguments[1]", link, stand_in := console.url("console.css"))
    link.click()

    def tabs():
        return [tab for tab in frame.execute_cdp_cmd("Target.getTargets", {})["targetInfos"] if tab["url"] == stand_in]

    (tab,) = wait(frame, lambda _: tabs())
    assert not tab["canAccessOpener"]
    frame.execute_cdp_cmd("Target.closeTarget", {"targetId": tab["targetId"]})


def figure_of(browser, item):
    return next(row[2] for row in rows_of(shown(browser), ".sheet") if row[0] == item)


def test_after_back_a_day_does_not_stand_over_a_figure_that_was_filed_later(frame, console):
    go(frame, console.security("TWTR"))
    find(frame, "input[type=date][name=on]").send_keys("07252022")
    with next_page(frame):
        find(frame, "#statements form button").click()
    assert figure_of(frame, "net_income") == "883,200,000"
    go_back(frame)
    assert figure_of(frame, "net_income") == "restated 220,800,000"
    assert find(frame, "input[type=date][name=on]").get_attribute("value") == ""


@pytest.mark.parametrize(
    ("address", "menu"),
    [
        ("security?id=11", "source"),
        ("security?id=11", "adjust"),
        ("curves?subject=EUR_AAA", "kind"),
        ("series?subject=UST_PAR", "tenor"),
        ("issues?show=actionable", "show"),
    ],
)
def test_a_menu_waits_for_enter_keeps_the_focus_and_agrees_with_the_page_after_back(frame, address, menu):
    def choice():
        return find(frame, f"select[name={menu}]").get_attribute("value")

    go(frame, address)
    first_choice = choice()
    focus(frame, f"select[name={menu}]")
    frame.execute_script("addEventListener('submit', () => (window.wasSent = true))")
    with next_page(frame):
        press(frame, Keys.DOWN)
        assert frame.execute_script("return window.isOld && !window.wasSent")
        assert find(frame, ".changed .unsent").text.startswith("Not shown yet")
        press(frame, Keys.ENTER)
    assert choice() != first_choice and f"{menu}={choice()}" in frame.execute_script("return location.search")
    wait(frame, lambda _: frame.execute_script("return document.activeElement.name") == menu)
    go_back(frame)
    assert choice() == first_choice


def test_each_table_and_chart_says_whose_figures_it_has_from_where_and_of_when(frame, console):
    def captions(address):
        go(frame, address)
        return [text_of(each, "caption, .caption") for each in shown(frame).select("table, figure")]

    of_twitter = captions(console.security("TWTR") + "&source=first&on=2022-08-01&adjust=none")
    assert all(each.startswith("TWTR, Twitter, Inc. Common Stock :") and "2022-" in each for each in of_twitter)
    prices, _, _, chart, table, *_ = (each.partition(": ")[2] for each in of_twitter)
    assert prices == "closes as traded, from 2021-10-27 to 2022-10-27. Source: a stand-in for Yahoo Finance."
    first_filed = "annual income statement, as first filed, as known on 2022-08-01. Source: a stand-in for the SEC."
    assert chart == table == first_filed
    for address, subject in (("curves", "UST_PAR"), ("series", "SOFR")):
        assert [bool(re.match(f"{subject} : .*2022-10-2.* Source: ", each)) for each in captions(address)] == [True] * 2
    for address in ("./", "issues?show=all"):
        assert "at 2022-10-29" in captions(address)[0]


def test_a_company_that_has_left_says_so_under_its_title(frame, console):
    def under_title(ticker):
        go(frame, console.security(ticker))
        return text_of(shown(frame), "h1 + #exit")

    query = "SELECT close FROM prices.daily WHERE security_id = universe.resolve('TWTR', day) AND day = '2022-10-27'"
    close = scalar(console.conn, query)
    assert under_title("TWTR").startswith(
        f"No longer listed. Last day 2022-10-27: acquired. Last close {close:.2f} USD, on 2022-10-27. "
        "Delisting return 0%, taking its last close for what its holders got. An 8-K of 2022-10-28"
    )
    assert find(frame, "#exit a").get_attribute("href").startswith("https://www.sec.gov/Archives/edgar/data/1418091/")
    assert re.fullmatch(
        r"No longer listed. Last day 2022-10-26: cause not known. Last stored close [\d.]+ USD, on 2022-06-08. "
        "Delisting return not known.",
        under_title("DWPP"),
    )
    assert under_title("META") == ""


def test_earnings_are_marked_on_the_first_close_after_them(frame, console):
    go(frame, console.security("AAPL"))
    marks = [mark.text for mark in shown(frame).select(".flag.earnings title")]
    assert len(marks) == 4 and marks[-1] == "2022-10-27: first close after earnings (8-K of 2022-10-26)"
    assert "first close after earnings" in readings(frame, "#prices")[-2]


def test_prices_keep_their_digits_and_each_bar_names_its_source(own_tab, list_on, sandbox, new_run, tmp_path):
    days = trading_days(date(2024, 2, 26), date(2024, 3, 1))
    histories = {
        "AA": Traded(dict.fromkeys(days, 1.0455)),
        "BB": Traded(dict.fromkeys(days, 100.0), dividends={days[1]: 1.125}),
    }
    serve_prices(sandbox, histories.get)
    list_on("2024-03-01", stock("AA"), stock("BB"))
    load_due_charts(new_run(), 600)
    (tmp_path / "BB.csv").write_text("ticker,date,close\nBB,2024-02-29,100\nBB,2024-03-01,100\n")
    import_prices(new_run(), tmp_path / "BB.csv", PriceImportOptions(adjusted="no"))

    go(own_tab, "security?id=1")
    assert find(own_tab, "#prices output").text == "2024-03-01: 1.0455, +0.00% that day. From Yahoo Finance"
    go(own_tab, "security?id=2")
    assert rows_of(shown(own_tab), "#actions") == [["2024-02-27", "dividend of 1.125 USD a share"]]
    assert readings(own_tab, "#prices")[-1] == "2024-03-01: 100.00, +0.00% that day. From your own file"
    of_file, of_vendor = rows_of(shown(own_tab), "#sources")
    assert of_file[1:] == ["2024-03-01", "your own file"] and of_vendor[::2] == ["2024-02-26", "Yahoo Finance"]


def test_a_curves_change_keeps_its_digits(frame):
    go(frame, "curves?subject=EUR_AAA")
    rows = rows_of(shown(frame), "table")
    assert rows and all(Decimal(change) == 100 * (Decimal(now) - Decimal(then)) for _, now, then, change in rows)


def test_a_first_filed_figure_is_not_called_restated(frame, console):
    go(frame, console.security("TWTR") + "&source=first&item=net_income")
    page = shown(frame)
    assert {each.text for each in page.select(".key.marked, .sheet .badge")} == {"restated later"}


def test_a_split_alone_is_no_restatement(frame, console):
    go(frame, console.security("MSFT") + "&frequency=quarterly&item=eps_diluted")
    page = shown(frame)
    assert [badge.text for badge in page.select(".sheet .badge")] == ["reprinted", "reprinted"]
    assert not page.select("#restatements, .marked")
    assert [row[2] for row in rows_of(page, "#reprints + table")][-2:] == [
        "7,500,000,000 shares",
        "15,000,000,000 shares",
    ]


@pytest.mark.parametrize("choice", ["on=2022-10-28", "source=first"])
def test_earnings_per_share_are_drawn_on_one_share_basis(frame, console, choice):
    go(frame, f"{console.security('MSFT')}&frequency=quarterly&item=eps_diluted&{choice}")
    heights = [float(bar["height"].rstrip("%")) for bar in shown(frame).select("#statements g.line1 rect")]
    assert len(heights) > 3 and heights == sorted(heights)  # The sample's income grows in every quarter.
    assert re.search("are adjusted for later splits|a share, adjusted for splits", find(frame, "#statements").text)


def test_a_figures_concept_and_formula_open_by_touch_and_by_keyboard(frame, console):
    def opened():
        return find(frame, ":popover-open").text

    go(frame, console.security("TWTR"))
    tap(frame, ".sheet td.number button")
    assert "Concept\nRevenues" in opened() and "10-K of 2022-02-10" in opened()
    press(frame, Keys.ESCAPE)
    focus(frame, ".sheet tbody tr:nth-child(3) td.number a")
    press(frame, Keys.TAB, Keys.ENTER)
    assert opened().startswith("gross_profit, 2021-12-31") and "Formula\nrevenue - cost_of_revenue" in opened()


def test_search_takes_an_old_name_with_a_class_and_a_ticker_with_its_exchange(frame):
    for text in ("facebook class a", "facebook common stock", "NASDAQ:META", "meta:nasdaq"):
        find(frame, "[name=q]").clear()
        search(frame, text)
        assert text_of(shown(frame), "tbody tr:first-child a") == "META", text


def test_a_page_shows_the_identifier_that_found_it(own_tab, list_on, conn):
    list_on("2024-03-01", stock("AA"))
    list_on("2024-03-04", DirectoryRow("AA", "Another Name - Common Stock", cik=stock("AA").cik))
    conn.execute("UPDATE universe.era_rows SET earlier = jsonb_set(earlier, '{0,cusip}', '\"013817101\"')")
    search(own_tab, "013817101")
    follow(own_tab, "AA")
    assert "CUSIP 013817101 through 2024-03-03" in text_of(shown(own_tab), ".facts")


def test_the_sidebars_item_opens_the_first_page(frame):
    follow(frame, "Curves")
    frame.switch_to.default_content()
    find(frame, "a[href$='plugin/tickerbook']").click()
    wait(frame, frame_to_be_available_and_switch_to_it((By.TAG_NAME, "iframe")))
    wait(frame, lambda _: text_of(shown(frame), "nav [aria-current]") == "Health")


def test_health_puts_what_fails_first(own_tab, conn):
    open_issues(conn, [Issue("unread", "cut", "error", "The list was cut short.", "universe.delistings")])
    follow(own_tab, "Health")
    assert rows_of(shown(own_tab), "table")[0][:2] == ["universe.delistings", "unread"]


def test_the_factors_page_draws_the_saved_comparison_and_fits_a_phone(own_tab, conn):
    names = ("market", "smb", "hml", "momentum")
    days = trading_days(date(2024, 1, 2), date(2024, 6, 28))
    pairs = [
        ComparedDay(day, ours=0.01 * math.sin(place), french=0.011 * math.sin(place)) for place, day in enumerate(days)
    ]
    measures = {"correlation": 0.9991, "tracking_error": 0.011, "yearly_gap": -0.002, "priced_share": 0.99}
    scores = [
        Score(factor=name, first_day=days[0], last_day=days[-1], periods=len(days), verdict="as expected", **measures)
        for name in names
    ]
    save_comparison(conn, Comparison("day", clock.now(), scores, dict.fromkeys(names, pairs), []))
    follow(own_tab, "Factors")
    market, smb, *_ = rows_of(shown(own_tab), "#scores")
    assert market[:6] == ["Market", "2024-01-02", "2024-06-28", "0.9991", "1.1%", "-0.2%"] and smb[0] == "SMB"
    assert find(own_tab, ".caption").text.endswith("by day from 2024-01-02 to 2024-06-28.")
    screenshot(own_tab, "factors")
    own_tab.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    assert own_tab.execute_script(LAYOUT_PROBLEMS) == []
    screenshot(own_tab, "phone-factors")


def test_info_issues_need_no_person_when_their_kind_is_chosen(frame):
    go(frame, "issues?kind=rename&show=actionable")
    assert text_of(shown(frame), "[name=show] [selected]") == "Needing a person: 0"
    assert not shown(frame).select("table")


def test_a_note_is_kept_when_nothing_was_ticked(frame):
    go(frame, "issues?show=open")
    with next_page(frame):
        find(frame, "[name=note]").send_keys(f"{MARKUP}\n")
    assert find(frame, "[role=alert]").text.startswith("Nothing was closed")
    assert find(frame, "[name=note]").get_attribute("value") == MARKUP


def test_many_issues_are_paged_and_close_together(frame, console):
    ids = [console.new_issue(str(key), kind="many") for key in range(120)]
    go(frame, "issues?kind=many")
    follow(frame, "Next")
    assert find(frame, ".pager").text.startswith("51 to 100 of 120")
    find(frame, "#every-page").click()
    find(frame, f"td [value='{ids[20]}']").click()  # The page's last row, which leaves only the ticked rows chosen.
    assert frame.execute_script(
        "return scrollY > 1000 && document.querySelector('#close').getBoundingClientRect().y > 0"
    )
    screenshot(frame, "issues")
    with next_page(frame):
        find(frame, "#close").click()
    assert find(frame, "[role=status]").text == "Closed 49 issues." and console.resolution(ids[20]) is None

    find(frame, "#whole-page").click()
    assert frame.execute_script("return document.querySelectorAll('td :checked').length") == 21
    unseen = console.new_issue("opened since", kind="many")
    find(frame, "#every-page").click()
    with next_page(frame):
        frame.find_element(By.NAME, "note").send_keys("known\n")
    assert find(frame, "[role=status]").text == "Closed 71 issues."
    assert console.resolution(ids[-1]) == "closed by admin: known"
    assert [row[0] for row in rows_of(shown(frame), "table")] == [str(unseen)]


def test_markup_stays_text(frame, console):
    console.conn.execute("UPDATE universe.era_rows SET name = %s WHERE ticker = 'CFVIU'", [MARKUP])
    console.new_issue("in the browser")
    search(frame, "<b>Sons")
    follow(frame, "CFVIU")
    assert find(frame, "h1 .muted").text == MARKUP
    assert frame.execute_script("return [document.title, document.querySelector('img, b')]") == ["tickerbook", None]
    follow(frame, "Issues")
    find(frame, "summary").click()
    assert find(frame, "dd").text == MARKUP


def test_on_a_phone_in_the_dark_nothing_is_off_screen_and_no_labels_touch(frame, console):
    theme = "parent.document.documentElement.classList.replace(...arguments)"
    frame.execute_script(theme, "light", "dark")
    frame.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    try:
        securities = [console.security("TWTR") + "&frequency=quarterly", console.security("METV")]
        for page in ("./", "issues", "securities?q=a", *securities, "curves?subject=EUR_AAA", "series"):
            go(frame, page)
            screenshot(frame, "phone-" + re.sub(r"\W", "", page))
            assert frame.execute_script("return innerWidth") < 390
            assert frame.execute_script(LAYOUT_PROBLEMS) == [], page
        assert "11, 18, 32" in find(frame, "body").value_of_css_property("background-color")
    finally:
        frame.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        frame.execute_script(theme, "dark", "light")


def test_an_expired_login_leads_back_to_the_page(frame, console):
    frame.execute_cdp_cmd("Network.clearBrowserCookies", {})
    go(frame, "series?subject=SONIA&start=2022-06-01")
    assert find(frame, "main").text.startswith("Your login has expired")
    assert "system-ui" in find(frame, "main").value_of_css_property("font-family")
    screenshot(frame, "login")
    follow(frame, "Log in")
    frame.find_element(By.NAME, "username").send_keys("admin")
    frame.find_element(By.NAME, "password").send_keys(console.passwords["admin"] + "\n")
    assert find(frame, "[name=start]").get_attribute("value") == "2022-06-01"
    assert find(frame, "h1").text.startswith("SONIA")


def test_health_and_an_issues_evidence_link_to_the_run_in_airflow(frame):
    def follow_into_airflow(link, dag_id):
        link.click()
        frame.switch_to.default_content()
        frame.find_element(By.XPATH, "//*[text()='capture_directory']")
        assert f"/dags/{dag_id}/runs/manual__" in frame.current_url

    go(frame, "issues?kind=unread&show=all")
    find(frame, "summary").click()
    follow_into_airflow(find(frame, "dd a"), "listed_universe_update")
    find(frame, "a[href$='plugin/tickerbook']").click()
    wait(frame, frame_to_be_available_and_switch_to_it((By.TAG_NAME, "iframe")))
    follow_into_airflow(frame.find_element(By.LINK_TEXT, "listed_universe_repair"), "listed_universe_repair")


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


def test_the_samples_prices_can_be_updated_from_the_ui(console):
    api, deadline = AirflowApi(console.address, "admin", console.passwords["admin"]), time.monotonic() + 300
    run_id = api.call("POST", "dags/prices_update/dagRuns", {"logical_date": None})["dag_run_id"]
    while api.is_running("prices_update"):
        assert time.monotonic() < deadline
        time.sleep(1)
    tasks = api.call("GET", f"dags/prices_update/dagRuns/{quote(run_id)}/taskInstances")["task_instances"]
    states = {task["task_id"]: task["state"] for task in tasks}
    assert (states["load_screener"], states["load_charts"]) == ("success", "success")
    assert "degraded" not in text_of(console.read(""), "table")


def test_a_bad_param_is_one_line_in_the_tasks_log(console):
    api = AirflowApi(console.address, "admin", console.passwords["admin"])
    trigger = {"logical_date": None, "conf": {"ignore": ["prices.dayly"]}}
    run = f"dags/health_check/dagRuns/{quote(api.call('POST', 'dags/health_check/dagRuns', trigger)['dag_run_id'])}"
    wait(api, lambda _: api.call("GET", run)["state"] == "failed", every=0.5)
    (task,) = api.call("GET", f"{run}/taskInstances")["task_instances"]
    (error,) = [entry for entry in api.task_log(task) if entry.get("level") == "error"]
    assert "prices.dayly" in error["event"] and "error_detail" not in error


def test_the_samples_clock_goes_on_from_where_it_was(console, demo_home):
    """The runs above have landed since the UI began. A program that starts now must not be earlier than they are."""
    landed_at = scalar(console.conn, "SELECT max(landed_at) FROM ops.receipts")
    wait(console, lambda _: sample.resumes_at(demo_home / "demo") > max(landed_at, sample.LAST_MOMENT))
    restart = "from tickerbook.local import sample; sample.enter(sample.existing_home()); print(sample.clock.now())"
    environment = os.environ | {"TICKERBOOK_HOME": str(demo_home)}
    now = subprocess.check_output([sys.executable, "-c", restart], env=environment, text=True)
    assert datetime.fromisoformat(now.strip()) > landed_at


def test_a_sample_whose_day_is_over_is_played_again(tmp_path):
    (tmp_path / sample.FINISHED).touch()
    for hours, is_ready in ((14, True), (15, False), (1, False)):  # The clock never goes back.
        sample.save_clock(tmp_path, sample.LAST_MOMENT + timedelta(hours=hours))
        assert sample.is_ready(tmp_path) == is_ready


def test_python_reads_the_sample_on_its_today_and_leaves_the_programs_clock_alone(demo_home, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_HOME", str(demo_home))
    with tickerbook.connect(demo=True) as book, warnings.catch_warnings(action="error"):
        assert "stale" not in set(book.status()["state"])
        assert "META" in set(book.listed()["ticker"])  # It would warn that the last directory is years old.
        assert clock.today().year > 2022
