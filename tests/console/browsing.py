"""What a person does in the browser. Each step that loads a page returns once it has loaded."""

import os
from contextlib import contextmanager
from pathlib import Path

from bs4 import BeautifulSoup
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait


def wait(browser, condition):
    return WebDriverWait(browser, 60, poll_frequency=0.05).until(condition)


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


def search(browser, text):
    with next_page(browser):
        browser.find_element(By.NAME, "q").send_keys(f"{text}\n")


def shown(browser):
    return BeautifulSoup(browser.page_source, "html.parser")


def screenshot(browser, name):
    if folder := os.environ.get("SCREENSHOTS"):
        browser.save_screenshot(Path(folder) / f"{name}.png")
