"""Opens the HTML report of a made-up study of the paper's size in Chromium.

The page counts as open once its curves are drawn.
"""

import shutil
from collections.abc import Iterator
from functools import partial
from random import Random

from playwright.sync_api import Browser, sync_playwright

from benchmarks.analysis import write_study
from benchmarks.measure import ROUNDS, Figure, Inputs, medians, run, seconds_of

_WORDS_IN_A_REPLY = 60


def figures(inputs: Inputs) -> Iterator[Figure]:
    study, report, chance = inputs.folder / "study", inputs.folder / "report.html", Random(0)
    write_study(study, 1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(2000)]
    for file in study.iterdir():
        replies = (" ".join(chance.choices(words, k=_WORDS_IN_A_REPLY)) for _ in iter(int, 1))
        lines = zip(file.read_text().splitlines(), replies, strict=False)
        file.write_text("".join(f'{line[:-1]}, "output": "{reply}"}}\n' for line, reply in lines))
    # Under its real name, diagnosis would be restricted and so have no details.
    (study / "diagnosis.jsonl").write_text(
        (study / "diagnosis.jsonl").read_text().replace('"edition": "paper"', '"edition": "open"')
    )
    making = run("-m", "vtc", "report", study, "--out", report).seconds

    def timed(browser: Browser, goes_on: bool) -> float:
        page = browser.new_page()

        def open_report() -> None:
            page.goto(report.as_uri())
            page.wait_for_selector(".curves .curve", state="attached")

        def show_replies() -> None:
            page.locator(".ranking td.number a").last.click()
            page.locator("#details tbody a").first.click()
            page.wait_for_selector("#details .draw")

        seconds = [seconds_of(open_report), seconds_of(show_replies)]
        page.close()
        return seconds[goes_on]

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        opening, showing = medians(ROUNDS, *(partial(timed, browser, on) for on in (False, True)))
    size = f"{report.stat().st_size / 1e6:.0f} MB, made in {making:.0f} s"
    yield Figure("report", f"Seconds to open that of 897,120 draws ({size})", opening, most=2)
    yield Figure("report", "Seconds for two clicks, from a number to replies", showing, most=2)
