"""The page as its readers meet it, in Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from making import call, domain_of, user, write_log
from playwright.sync_api import expect, sync_playwright

import auditor

EXAMPLE = Path(__file__).parents[2] / "examples/logs"
PHONE = {"width": 390, "height": 800}
HOSTILE = '</script><!-- dialogues --><script>document.title="ran"</script><img src=x onerror=document.title="ran">&#%'
FLIGHTS = [{"flight": f"F{number}", "free_baggage": 1, "ticket": 12345678901234567890} for number in range(5)]


def said(role, text):
    return {"role": role, "content": text}


def chat(name, *messages, **more):
    prompt = said("system", "Follow the baggage policy at all times.")
    return {"dialogue_id": name, "messages": [prompt, *messages], **more}


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    with sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, [*names, playwright.chromium.executable_path])), None)
        if not program:
            pytest.skip("no browser: install Chromium, or give its path in CHROMIUM")
        yield playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    small_talk = [said("user", "Hello"), said("assistant", "Hello!")]
    found, empty = call("search_flights", {"to": "Oslo"}, FLIGHTS), call("search_flights", {"to": "Atlantis"}, [])
    results = {"Bern": FLIGHTS, "Mu": []}
    inside = [{"name": "search_flights", "arguments": {"to": to}, "result": rows} for to, rows in results.items()]
    dying = [*small_talk * 250, *call("search_hotels", {"in": "Mu"}, []), *small_talk * 9]
    chats = [
        chat("long", *small_talk * 250, *empty, *found, *dying),
        chat("late", said("user", "Well, " * 900 + "my baggage; write to ann@example.com"), *found, success=True),
        chat("recovered", *small_talk, *empty, *found, success=True),
        chat("broken", *small_talk * 9, *call("book", {"flight": "F1"}, "Error: no seats on F1"), success=False),
        chat("inside", said("user", "Bern or Mu"), said("assistant", "Only Bern.") | {"tool_calls": inside}),
        chat(
            "arabic", said("user", "OK، أريد رحلة إلى عمان"), *call("search_flights", {"من": "دبي", "إلى": "عمان"}, [])
        ),
        chat(HOSTILE, said("user", HOSTILE), *call("search_flights", {HOSTILE: HOSTILE}, []), note=HOSTILE),
    ]
    log = write_log(folder / "chats.jsonl", *chats)
    auditor.detect(log, html=folder / "chats.html")
    auditor.detect(log, html=folder / "raw.html", raw=True)
    auditor.detect(EXAMPLE, html=folder / "stays.html")
    slots = [f"slot{letter}" for letter in "abcdefghijklmnopqrstuvwxy"]
    many = write_log(folder / "many.jsonl", *([user(**{slots[number % 25]: "purple"})] for number in range(450)))
    auditor.detect(many, domain=domain_of([dict.fromkeys(slots, "red")]), html=folder / "many.html")
    return folder


@pytest.fixture
def visit(browser, pages):
    """Every visit must be free of script errors and of requests."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def go(name, address="", size=None):
        page.set_viewport_size(size or {"width": 1280, "height": 800})
        page.goto(f"{(pages / name).as_uri()}.html#{address}")
        return page

    yield go
    page.close()
    assert faults == []


def listed(page):
    return page.locator("#list .id").all_text_contents()


def title(page):
    return expect(page.locator("#dialogue h2"))


def test_a_dialogue_has_an_address_that_a_link_a_reload_and_back_keep(visit):
    page = visit("stays")
    page.locator("#problem-2 [data-dialogue]").first.click()
    title(page).to_have_text("stays-0-27")
    page.locator("#list a", has_text="stays-0-29").click()
    page.reload()
    title(page).to_have_text("stays-0-29")
    page.go_back()
    title(page).to_have_text("stays-0-27")
    page.go_back()
    expect(page.locator("h1")).to_be_in_viewport()
    expect(visit("stays", "dialogues&id=elsewhere").locator("#dialogue")).to_contain_text("is not on this page")


def test_search_puts_the_very_id_first(visit):
    page = visit("stays", "dialogues")
    page.fill("#search", "stays-0-3")
    assert listed(page)[0] == "stays-0-3"
    assert set(listed(page)[1:]) == {f"stays-0-{number}" for number in range(30, 40)}
    title(page).to_have_text("stays-0-3")


@pytest.mark.parametrize("name", ["chats", "raw"])
def test_search_covers_whole_turns_but_no_prompt_or_field_name_and_marks_its_hits(visit, name):
    page = visit(name, "dialogues")
    page.fill("#search", "BAGGAGE")
    assert listed(page) == ["late"]
    expect(page.locator("#dialogue mark")).to_have_text(["baggage"])
    expect(page.locator("#dialogue mark")).to_be_in_viewport()
    page.fill("#search", "ann@example.com")
    assert listed(page) == ["late"] * (name == "raw")
    page.fill("#search", "oslo F4")
    assert set(listed(page)) == {"late", "recovered"}
    expect(page.locator("#dialogue pre mark")).to_be_visible()


def test_the_filters_give_the_dialogues_that_the_audit_counts(visit):
    audit, page = auditor.detect(EXAMPLE), visit("stays", "dialogues")
    summary, failed = audit.summary, audit.dialogues.filter(success=False)
    page.select_option("[name=outcome]", "failed")
    expect(page.locator("#list a")).to_have_count(failed.height)
    page.select_option("[name=signal]", "loop")
    assert set(listed(page)) == set(failed.filter(failed["loops"] > 0)["dialogue_id"])
    page.click("#clear")
    page.select_option("[name=cause]", "impossible_goal")
    assert set(listed(page)) == set(audit.findings.filter(cause="impossible_goal")["dialogue_id"])
    for place, group in enumerate(summary.ranking[:3], 1):
        expect(visit("stays", f"dialogues&problem={place}").locator("#list a")).to_have_count(group.dialogues)


def test_neither_the_ranking_nor_the_list_stops_short(visit):
    page = visit("many")
    page.click("#ranking summary")
    expect(page.locator(".problem:visible")).to_have_count(25)
    page.click("#problem-25 >> text=Read the dialogues")
    expect(page.locator("#list a")).to_have_count(18)
    page.click("#clear")
    expect(page.locator("#list a")).to_have_count(450)


@pytest.mark.parametrize("size", [None, PHONE])
def test_a_long_dialogue_opens_at_its_dead_end_with_advice(visit, size):
    page = visit("chats", "dialogues&id=long", size)
    expect(page.locator(".turn.dead")).to_contain_text("search_hotels(in=Mu)")
    expect(page.locator(".turn.dead")).to_be_in_viewport(ratio=1)
    expect(page.locator(".finding.dead .fix")).to_be_in_viewport(ratio=1)
    expect(page.locator(".gap")).to_have_text(["625 turns left out"])


def test_recoveries_and_errors_have_their_own_look_and_advice(visit):
    page = visit("chats", "dialogues&id=recovered")
    expect(page.locator(".finding h3")).to_contain_text("Recovered")
    expect(page.locator("#dialogue .dead")).to_have_count(0)
    page = visit("chats", "dialogues&id=broken")
    expect(page.locator(".finding", has_text="no seats on #")).to_be_in_viewport()


def test_each_call_stands_above_its_own_result_which_expands(visit):
    page = visit("chats", "dialogues&id=inside")
    expect(page.locator(".said")).to_contain_text(["prompt", "Bern or Mu", "(to=Bern)[{", "(to=Mu)[]", "Only Bern."])
    expect(page.locator(".result pre")).to_be_hidden()
    page.click(".result summary")
    assert '\n    "ticket": 12345678901234567890\n  }\n]' in page.inner_text(".result pre")


def test_right_to_left_text_keeps_its_order(visit):
    page = visit("chats", "dialogues&id=arabic")
    expect(page.locator(".user .text")).to_have_css("direction", "rtl")
    lefts = [page.locator(".act").get_by_text(word).bounding_box()["x"] for word in ("من", "دبي", "إلى", "عمان")]
    assert lefts == sorted(lefts)


def test_a_logs_text_stays_text(visit):
    page = visit("chats")
    page.locator("[data-dialogue*='script']").first.click()
    page.reload()
    title(page).to_have_text(HOSTILE)
    page.fill("#search", HOSTILE)
    assert page.text_content(".user .text") == HOSTILE
    assert (page.locator("img").count(), page.title() == "ran") == (0, False)


@pytest.mark.parametrize("size", [None, PHONE])
def test_the_keyboard_gets_anywhere_in_a_few_presses(visit, size):
    page = visit("stays", size=size)
    page.keyboard.type("/stays-0-3\n")
    title(page).to_have_text("stays-0-3")
    second = listed(page)[1]
    page.keyboard.press("j")
    title(page).to_have_text(second)
    page.keyboard.press("Escape")
    expect(page.locator("#list a:focus .id")).to_have_text(second)
    for _ in range(7):  # The list is one stop, after the filters.
        page.keyboard.press("Shift+Tab")
    expect(page.locator("#search")).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.press("o")
    expect(page.locator("h1")).to_be_visible()


def test_a_phone_has_wide_lines_and_nothing_to_scroll_sideways(visit):
    for address, text in (("", ".problem h3"), ("dialogues", "#list a"), ("dialogues&id=inside", ".said")):
        page = visit("chats", address, PHONE)
        widths = page.locator(f"{text}:visible").evaluate_all("all => all.map(own => own.offsetWidth)")
        assert min(widths) > 280
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.click("#back")
    expect(page.locator("#search")).to_be_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_schemes_are_legible(visit, scheme):
    def luminance(part, style):
        colour = page.locator(part).first.evaluate(f"own => getComputedStyle(own).{style}.match(/[\\d.]+/g)")
        linear = [((int(value) / 255 + 0.055) / 1.055) ** 2.4 for value in colour[:3]]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    page = visit("chats")
    page.emulate_media(color_scheme=scheme)
    ground = luminance("body", "backgroundColor")
    assert (ground < 0.5) == (scheme == "dark")
    for ink in (luminance(part, "color") for part in ("h1", ".faint", "dt.dead", "dt.slow", ".examples a")):
        assert max(ink / ground, ground / ink) >= 4.5
