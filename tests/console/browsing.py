"""What a person does in the browser. Each step that loads a page returns once it has loaded."""

import os
from contextlib import contextmanager
from pathlib import Path

from bs4 import BeautifulSoup
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait


def wait(browser, condition, every=0.05):
    return WebDriverWait(browser, 60, poll_frequency=every).until(condition)


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


@contextmanager
def next_page(browser):
    browser.execute_script("window.isOld = true")
    yield
    wait(browser, lambda _: browser.execute_script("return !window.isOld && document.readyState === 'complete'"))


def go(browser, page):
    with next_page(browser):
        browser.execute_script("location.assign(arguments[0])", page)


def follow(browser, link_text):
    with next_page(browser):
        browser.find_element(By.LINK_TEXT, link_text).click()


def choose(browser, name, value):
    with next_page(browser):
        Select(browser.find_element(By.NAME, name)).select_by_value(value)


def go_back(browser):
    with next_page(browser):
        browser.execute_script("history.back()")


def press(browser, *keys):
    """Types into whatever has the focus."""
    ActionChains(browser).send_keys(*keys).perform()


def focus(browser, selector):
    browser.execute_script("arguments[0].focus()", find(browser, selector))


def tap(browser, selector):
    element = find(browser, selector)
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    finger = ActionBuilder(browser, mouse=PointerInput("touch", "finger"), duration=0)
    finger.pointer_action.move_to(element).pointer_down().pointer_up()
    finger.perform()


def search(browser, text):
    with next_page(browser):
        browser.find_element(By.NAME, "q").send_keys(f"{text}\n")


def shown(browser):
    return BeautifulSoup(browser.page_source, "html.parser")


def screenshot(browser, name):
    if folder := os.environ.get("SCREENSHOTS"):
        browser.save_screenshot(Path(folder) / f"{name}.png")
