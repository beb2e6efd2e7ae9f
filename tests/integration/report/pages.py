"""Test data for reports, and functions that read an open page."""

import csv

from tests import toy

ROWS = list(toy.generate_rows(150, "report"))


def get_texts(page, selector):
    return page.locator(selector).all_text_contents()


def get_column(page, number):
    return get_texts(page, f"#segments td:nth-child({number})")


def get_values(page):
    return list(map(float, get_texts(page, "#segments td b")))


def export_csv(page, name):
    with page.expect_download() as download:
        page.click(f"#export-{name}")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
