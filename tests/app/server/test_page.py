"""The web page, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import overhear, serving
from toy import build, toy_pairs, write_tsv

from huiying.chat import Bot
from huiying.storage.releases import live_id, report_path
from huiying.storage.workspace import Workspace

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUERY = toy_pairs(1)[0][0]
MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A workspace whose curated pair, which no cleaning touches, is full of markup."""
    folder = tmp_path_factory.mktemp("site")
    corpus = write_tsv(folder / "corpus.tsv", toy_pairs(60))
    curated = write_tsv(folder / "curated.tsv", [(f"代码{MARKUP}", f"这样写{MARKUP}")])
    steps = [f"{network}.steps=10" for network in ("retriever", "generator", "ranker")]
    build(folder / "workspace", corpus, overrides=steps, curated=(str(curated),))
    return Workspace.at(folder / "workspace")


@pytest.fixture(scope="module")
def server(site):
    report_path(site, live_id(site)).write_text("<h1>The report</h1>")
    with serving(site) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def page(browser, server):
    with browser.new_context(locale="en-GB") as context:
        page, errors, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(server.url)
        yield page
    assert not errors
    assert all(url.startswith("http://127.0.0.1:") for url in requests)


def say(page, text):
    before = page.locator(".replies").count()
    page.fill("#query", text)
    page.press("#query", "Enter")
    expect(page.locator(".replies")).to_have_count(before + 1)
    return page.locator(".replies").last.locator("p").all_text_contents()


def test_a_conversation_and_its_candidates(page, site, monkeypatch):
    bot = Bot.load(site.root)
    first = bot.reply(QUERY)
    batches = overhear(monkeypatch)
    assert say(page, QUERY) == [first.text]
    page.check("#compare")
    compared = say(page, "然后去爬山")
    assert batches[-2:] == [(["然后去爬山"], [[QUERY, first.text]])] * 2
    systems = ["default", "paper"]
    assert compared == [bot.reply("然后去爬山", [QUERY, first.text], s).text for s in systems]
    expect(page.locator("#why h2")).to_contain_text(systems)
    left, right = (article.bounding_box() for article in page.locator("#why article").all())
    assert left["y"] == right["y"]

    page.get_by_role("button", name="Why?").first.click()
    for fold in page.locator("summary").all():
        fold.click()
    expect(page.locator(".candidate:visible")).to_have_count(len(first.candidates))
    expect(page.locator(".winner")).to_contain_text(first.text)
    expect(page.locator(".contexts")).to_contain_text(QUERY)

    with page.expect_popup() as report:
        page.get_by_role("link", name="Report").click()
    expect(report.value.locator("h1")).to_have_text("The report")
    page.click("#language")
    expect(page.locator("#send")).to_have_text("发送")
    expect(page.locator(".reply")).to_have_count(3)


def test_markup_in_a_query_or_the_corpus_stays_text(page):
    page.check("#compare")
    say(page, f"代码{MARKUP}")
    expect(page.locator(".query")).to_have_text(f"代码{MARKUP}")
    expect(page.locator("#why")).to_contain_text(f"这样写{MARKUP}")
    assert page.locator("body script, body img").count() == 0
    assert page.evaluate("window.ran") is None


def test_enter_does_not_send_while_an_input_method_composes(page):
    page.fill("#query", "你")
    browser = page.context.new_cdp_session(page)
    browser.send("Input.imeSetComposition", {"text": "hao", "selectionStart": 3, "selectionEnd": 3})
    browser.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    browser.send("Input.insertText", {"text": "好"})
    page.dispatch_event("#query", "keydown", {"key": "Enter", "keyCode": 229})  # as Safari does
    assert page.locator(".query").count() == 0
    page.press("#query", "Enter")
    expect(page.locator(".query")).to_have_text("你好")


def test_a_phone_shows_the_chat_or_the_candidates(page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.check("#compare")
    say(page, QUERY + "a" * 200)
    expect(page.locator("#send")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Why?").first.click()
    expect(page.locator(".chosen").first).to_be_in_viewport(ratio=1)
    assert page.evaluate("panel.scrollWidth") == 360
    page.click("#close")
    expect(page.locator("#query")).to_be_visible()


def test_the_page_asks_for_the_key_and_keeps_what_was_typed(page, site):
    with serving(site, key="a-key") as locked:
        page.goto(locked.url)
        page.fill("#query", QUERY)
        page.click("#send")
        page.fill("#key", "a-key")
        page.click("#send")
        expect(page.locator(".reply")).to_have_count(1)
        expect(page.locator(".query")).to_have_text(QUERY)
        page.goto(f"{locked.url}/docs")
        expect(page.get_by_role("button", name="Authorize", exact=True)).to_be_visible()
