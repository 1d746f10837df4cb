"""Measures the HTML report: the memory for many models, and the time to open a large study.

The page counts as open once Chromium has drawn its curves.
"""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from random import Random

from playwright.sync_api import Browser, sync_playwright

from benchmarks.analysis import write_study
from benchmarks.measure import ROUNDS, Figure, Inputs, medians, run, seconds_of

_WORDS_IN_A_REPLY = 60


def many_models(folder: Path) -> Figure:
    """Measures the report of 1,000 made-up models, each with 50 instances and 10 draws of each."""
    draws, chance = folder / "models.jsonl", Random(0)
    with draws.open("w") as file:
        for model, instance, _ in product(range(1000), range(50), range(10)):
            outcome = f"o{chance.randrange(12)}" if chance.random() < model / 1000 else None
            row = {"model": f"m{model}", "instance": f"i{instance}", "outcome": outcome}
            print(json.dumps(row), file=file)
    cost = run("-m", "vtc", "report", draws, "--out", folder / "models.html")
    what = f"Megabytes to make that of 1,000 models and 500,000 draws ({cost.seconds:.0f} s)"
    return Figure("report", what, cost.peak_bytes / 1e6, most=400)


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
    yield many_models(inputs.folder)
