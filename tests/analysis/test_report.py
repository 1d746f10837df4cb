"""The HTML report, in a real browser."""

import gzip
import json
import re
import shutil
from base64 import b64decode
from math import comb
from string import ascii_lowercase as LETTERS  # noqa: N812

import pytest

from tests.analysis.firefox import firefox
from tests.analysis.test_intervals import STEADY, VARIED, draws_of
from tests.support import ROOT, molecule_draws, scored_draws, write_jsonl
from vtc import api
from vtc.errors import Unavailable
from vtc.html_report import details, replies
from vtc.tasks.molecule.task import MoleculeTask

HOSTILE = "</script><img src=x onerror=\"document.title='owned'\"> $x^$"


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    # Playwright's event loop would be in the way of Inspect's, so this ends with the module.
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(viewport={"width": 1280, "height": 720}), []
    for event in ("pageerror", "console"):
        page.on(event, lambda each: problems.append(each))
    page.on("request", lambda each: each.url.startswith("http") and problems.append(each.url))
    yield page
    page.close()
    assert problems == []


@pytest.fixture
def report(page, tmp_path):
    def open_report(data, **options):
        api.report(data, tmp_path / "report.html", bootstrap={"resamples": 20}, **options)
        page.goto("about:blank")
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-showing] .curve", state="attached")
        return page

    return open_report


@pytest.fixture
def scored(tmp_path):
    draws = molecule_draws(["Cc1ccccc1", HOSTILE, *["CCc1ccccc1"] * 23], model=HOSTILE)
    draws[0]["prompt"] = f"Design one. {HOSTILE}"
    draws = [draw | {"settings": {"max_tokens": 48}, "stop_reason": "stop"} for draw in draws]
    draws[1]["stop_reason"] = "max_tokens"
    api.score(write_jsonl(tmp_path / "d.jsonl", draws), tmp_path / "scored/s.jsonl")
    return tmp_path / "scored"


def settle(page):
    page.wait_for_selector(f"body[data-showing={json.dumps(page.evaluate('location.hash'))}]")


def follow(page, link):
    link.focus()
    with page.expect_navigation():
        page.keyboard.press("Enter")
    settle(page)
    return page.locator("#details")


def open_instance(page, index=0):
    follow(page, page.locator(".ranking td.number a").first)
    return follow(page, page.locator("#details tbody a").nth(index))


@pytest.mark.slow
@pytest.mark.parametrize("released", [False, True])
def test_a_number_leads_to_its_evidence_and_text_stays_text(report, scored, tmp_path, released):
    if released:
        api.release(scored, tmp_path / "release")
    page = report(tmp_path / "release" if released else scored)
    assert HOSTILE in page.locator("#table10").inner_text()
    assert (
        "capped at 48 tokens. 1 of the models' 25 draws ended"
        in page.locator(".cards").inner_text()
    )
    view = open_instance(page)
    assert view.locator(".outcomes li").all_inner_texts() == ["c1ccccc1\nin 1 of 25 draws\n0"]
    page.wait_for_selector(".outcomes img")
    assert view.locator("img").evaluate("image => image.naturalWidth") == 180
    texts = [f"Design one. {HOSTILE}", "Cc1ccccc1", HOSTILE, *["CCc1ccccc1"] * 23]
    assert view.locator("pre").all_inner_texts() == texts
    _, cut, off_spec, *_ = view.locator(".draw").all_inner_texts()
    assert "The token cap cut it off" in cut
    assert "its logP is 2.249, outside 0 to 2" in off_spec
    assert page.title().startswith(f"MolLogP:0..2 (Molecule design: {HOSTILE}")
    view.get_by_role("button", name="Go to draw 0").click()
    assert page.locator(":focus h3").inner_text() == "Draw 0: 1 valid outcome, quality 1.000"


@pytest.mark.slow
@pytest.mark.parametrize("data", ["release", "scored.jsonl.gz"])
def test_a_group_of_outcomes_shows_its_members(report, data):
    view = open_instance(report(ROOT / "tests/stored/4" / data, models=["model-written"]))
    assert view.locator(".outcomes code").all_inner_texts() == ["0", "1"]
    assert view.locator(".outcomes li").count() == 1


@pytest.mark.slow
def test_details_show_the_measure_that_was_clicked(report, scored):
    page = report(scored)
    for index, (measure, value) in enumerate([("Quality", "0.040"), ("VTC@20", "0.800")]):
        view = follow(page, page.locator("#table10 td.number a").nth(index))
        assert view.locator("thead th").nth(1).inner_text() == measure
        assert view.locator("tbody td").first.inner_text() == value
        page.go_back()
        settle(page)
    follow(page, page.locator("#table12 td.number a").first)
    assert "varied the answers are" in follow(page, page.locator("#details tbody a")).inner_text()


STEADY_AND_VARIED = [*draws_of("steady", STEADY), *draws_of("varied", VARIED)]


@pytest.mark.slow
def test_the_first_screen_has_the_findings_and_the_reader_picks_the_curves(report):
    page = report(STEADY_AND_VARIED)
    card = page.locator(".cards article")
    assert "At k=4, varied leads beyond noise, with a VTC of 2.500" in card.inner_text()
    assert "At k=1, steady has the highest VTC" in card.inner_text()
    assert page.locator("#table3 + dd").inner_text().startswith("These draws have no chain")
    assert sum(card.bounding_box()[key] for key in ("y", "height")) < 720

    def colours():
        return page.locator(".curves .curve").evaluate_all(
            "c => c.map(e => e.getAttribute('stroke'))"
        )

    both = colours()
    page.locator(".pick input").first.focus()
    page.keyboard.press("Space")
    assert (len(set(both)), colours()) == (2, both[1:])

    row = api.compare(STEADY_AND_VARIED[120:], STEADY_AND_VARIED[:120], k=4).rows[0]
    for side, name in zip(page.locator("select").all()[:2], ("steady", "varied"), strict=True):
        side.select_option(name)
    sentence = f"varied is -1.500. Its 95% interval is {row['low']:.3f} to {row['high']:.3f}."
    assert sentence in page.locator(".difference + p").inner_text()
    for k, leader in [("4", "varied"), ("1", "steady")]:
        page.locator("select[name=k]").select_option(k)
        assert f"{leader} leads beyond noise" in page.locator(".difference + p").inner_text()


# Each model finds one outcome more than the one before.
MANY = [row for n in range(1, 13) for row in draws_of(f"m{n}", [LETTERS[:n].ljust(12, "a")] * 12)]
# These run in both browsers.
CHOOSE = """
    for (const [name, value] of [["a", "m10"], ["b", "m3"], ["k", "7"]]) {
      const menu = document.querySelector(`select[name=${name}]`);
      menu.value = value;
      menu.dispatchEvent(new Event("change"));
    }"""
SEEN = """[
    document.title,
    document.querySelector(".difference + p").textContent,
    [...document.querySelectorAll(".key li")].map((each) => each.textContent),
]"""


def assert_is_the_chosen_pair(seen):
    title, sentence, curves = seen
    assert (title, curves) == ("own - Validated Task Coverage", ["m10", "m3"])
    # Seven draws have each single outcome with chance 7/12. Three of m10's draws are "a".
    difference = 7 * 7 / 12 - comb(9, 7) / comb(12, 7)
    assert sentence.startswith(f"At k=7, m10 minus m3 is {difference:.3f}.")


@pytest.mark.slow
def test_an_address_shows_what_its_sender_saw(report, browser):
    page = report(MANY)
    page.evaluate(f"() => {{{CHOOSE}}}")
    other = browser.new_page()
    other.goto(page.url)
    settle(other)
    assert_is_the_chosen_pair(other.evaluate(SEEN))
    other.close()
    for box in page.locator(".pick input").all():
        box.check()
    strokes = page.locator(".curves .curve").evaluate_all(
        "c => c.map(e => e.getAttribute('stroke'))"
    )
    assert len(set(strokes)) == 12


@pytest.mark.slow
def test_the_page_s_own_links_return_to_the_same_row(report):
    page = report(MANY)
    number = page.locator("#table10 td.number a").nth(20)
    follow(page, number)
    follow(page, page.locator("#details tbody a").nth(7))
    follow(page, page.get_by_role("link", name="All instances"))
    assert page.locator(":focus").inner_text() == "i5"
    follow(page, page.get_by_role("link", name="Overview"))
    assert number.evaluate("link => link === document.activeElement")


@pytest.mark.slow
def test_a_long_list_is_filtered_sorted_and_skipped(report):
    section = report(MANY).locator("section.task")
    names = section.locator(".ranking tbody th:visible")
    section.get_by_role("searchbox").first.fill("M1")
    assert names.all_inner_texts() == ["m12", "m11", "m10", "m1"]
    section.get_by_role("button", name="VTC@12").click()
    assert names.all_inner_texts() == ["m1", "m10", "m11", "m12"]
    section.get_by_role("button", name="Skip these 12 rows").first.press("Enter")
    section.page.keyboard.press("Tab")
    assert section.page.evaluate("!document.activeElement.closest('.ranking, .tools')")


@pytest.mark.slow
def test_links_reload_and_back_work_in_firefox(tmp_path):
    api.report(MANY, tmp_path / "report.html", bootstrap={"resamples": 20})
    with firefox(tmp_path / "profile") as browser:

        def wait_for(condition):
            browser.wait_for(f"document.body.dataset.showing === location.hash && {condition}")

        browser.send("WebDriver:Navigate", url=(tmp_path / "report.html").as_uri())
        wait_for("document.querySelector('.curve')")
        browser.run(CHOOSE)
        browser.send("WebDriver:Refresh")
        wait_for("document.querySelector('.curve')")
        assert_is_the_chosen_pair(browser.run(f"return {SEEN}"))
        browser.run("document.querySelector('.ranking td.number a').click()")
        wait_for("!document.getElementById('details').hidden")
        browser.send("WebDriver:Refresh")
        wait_for("document.title.startsWith('own: m12')")
        browser.send("WebDriver:Back")
        wait_for("document.getElementById('details').hidden && document.querySelector('.curve')")
        assert_is_the_chosen_pair(browser.run(f"return {SEEN}"))


@pytest.mark.slow
def test_the_reference_report_explains_its_shares_and_its_zeros(report, page):
    report(ROOT / "artifact/reference")
    assert page.locator("#overview > .caution").count() == 1
    assert page.locator("nav a[href='#table10']").inner_text() == "Table 10"
    assert page.locator("details section.task").count() == 10

    def first_instance(task, model):
        row = page.locator(f"[id='section={task}'] .ranking tr", has_text=model).first
        follow(page, row.locator("td.number a").first)
        text = follow(page, page.locator("#details tbody a").first).inner_text()
        follow(page, page.get_by_role("link", name="Overview"))
        return text

    assert re.search(r"\d of 4 bug classes.*weight 0.250", first_instance("bugs", "baseline"), re.S)
    assert "Only submitted codes count" in first_instance("diagnosis", "SmolLM3")
    assert re.search(r"\n[A-Z][a-z ]+\nC99000", first_instance("diagnosis", "baseline"))
    assert "The submitted diff:" in first_instance("repair", "SmolLM3")


@pytest.mark.slow
def test_a_link_outlasts_a_reload_and_a_rebuilt_report(report, page):
    view = open_instance(report(STEADY_AND_VARIED), 3)
    address, shown = page.url, view.inner_text()
    assert address.endswith("#task=own&model=varied&measure=VTC%404&instance=i11")
    assert "come without their replies" in shown
    report([*draws_of("new", ["abcd"] * 30), *STEADY_AND_VARIED])
    page.goto(address)
    page.reload()
    settle(page)
    assert view.inner_text() == shown


@pytest.mark.slow
def test_the_reference_release_works_on_a_phone_and_back_returns_to_the_same_place(report, page):
    page.set_viewport_size({"width": 390, "height": 700})
    report(ROOT / "artifact/reference")
    link = page.locator("#table10 td.number a").nth(1)
    link.focus()
    table = page.locator("#table10 .wide")
    table.evaluate("box => { box.scrollLeft = 400; }")
    assert 0 <= table.locator("tbody td").first.bounding_box()["x"] < 50
    table.evaluate("box => { box.scrollLeft = 0; }")
    place = page.evaluate("scrollY")
    widths = [page.evaluate("document.documentElement.scrollWidth")]
    for each in (link, page.locator("#details tbody a").first):
        view = follow(page, each)
        widths.append(page.evaluate("document.documentElement.scrollWidth"))
    assert "SMILES" in view.locator("pre").first.inner_text()  # the prompt
    for _ in range(2):
        page.go_back()
        settle(page)
    assert (page.evaluate("scrollY"), widths) == (place, [390] * 3)
    assert place > 0
    assert link.evaluate("link => link === document.activeElement")
    assert not re.search(
        r"-0\.000\b|(?<![\d,.])1 (outcome|instance|draw)s", page.inner_text("body")
    )


@pytest.mark.slow
def test_what_is_left_out_for_size_is_named_and_can_be_had(report, monkeypatch):
    monkeypatch.setattr(replies, "MAX_CHARACTERS", 20_000)
    draws = [row | {"output": f"{'x' * 5000} end"} for row in draws_of("m", ["ab"] * 4)][::-1]
    page = report(draws)
    assert "1,004 characters are left out here for size" in open_instance(page, 1).inner_text()
    assert 'again with replies=["i2"]' in open_instance(report(draws), 2).inner_text()
    view = open_instance(report(draws, replies=["i2"]), 2)
    assert view.locator("pre").all_inner_texts() == [draws[0]["output"]] * 2


@pytest.mark.slow
@pytest.mark.parametrize("reason", ["no RDKit", "only the first 0"])
def test_without_its_picture_an_outcome_s_text_stands(report, scored, monkeypatch, reason):
    def lacking(*_):
        raise Unavailable(reason)

    if reason == "no RDKit":
        monkeypatch.setattr(MoleculeTask, "picture", lacking)
    else:
        monkeypatch.setattr(details, "MAX_PICTURES", 0)
    view = open_instance(report(scored))
    assert (view.locator(".outcomes code").count(), view.locator("img").count()) == (1, 0)
    assert reason in view.inner_text()


@pytest.mark.slow
@pytest.mark.parametrize("edition", ["paper", None])
def test_a_restricted_edition_shows_only_numbers(report, tmp_path, edition):
    labels = {"task": "diagnosis", "edition": edition, "output": "planted", "prompt": "planted"}
    view = open_instance(report(scored_draws([["planted"]] * 5, **labels)))
    assert "left out" in view.inner_text()
    page = (tmp_path / "report.html").read_text()
    packed = re.findall(r'<script type="text/plain".*?>(.*?)<', page)
    assert len(packed) == 3
    assert "planted" not in page + "".join(gzip.decompress(b64decode(p)).decode() for p in packed)
