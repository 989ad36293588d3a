"""The web page, in a real browser. The tests share one browser and one server."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import overhear, serving
from toy import build, toy_pairs, write_tsv

from huiying.app.server import api
from huiying.app.server.guard import Guard
from huiying.app.server.page import OPENERS, first_questions
from huiying.chat import Bot
from huiying.storage.releases import live_id, report_path
from huiying.storage.workspace import Workspace

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUERY, OTHER = (context for context, _ in toy_pairs(2))
MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"
KEY = "a-key"
SHEET = {
    "怎么退货": "见https://example.com/?a=1&b=2。或 (http://example.org/a_(b)). javascript:f()",
    "11朵玫瑰多少钱": "99元。",
    "33朵玫瑰多少钱": "259元。",
    f"代码{MARKUP}": f"这样写{MARKUP}",
}
SIZES = {"desktop": {"width": 1280, "height": 720}, "phone": {"width": 360, "height": 640}}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
at_both_sizes = pytest.mark.parametrize("size", SIZES)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A workspace whose curated pairs, which no cleaning touches, hold links and markup."""
    folder = tmp_path_factory.mktemp("site")
    corpus = write_tsv(folder / "corpus.tsv", toy_pairs(60))
    curated = write_tsv(folder / "curated.tsv", SHEET.items())
    steps = [f"{network}.steps=10" for network in ("retriever", "generator", "ranker")]
    build(folder / "workspace", corpus, overrides=steps, curated=(str(curated),))
    return Workspace.at(folder / "workspace")


@pytest.fixture(scope="module")
def server(site):
    """A server whose key is switched off, until a test asks for it `locked`."""
    guards = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "Guard", lambda app, key: guards.append(Guard(app, key)) or guards[0])
        with serving(site, key=KEY) as client:
            client.get("/health")
            (client.guard,) = guards
            client.guard.key = b""
            yield client


@pytest.fixture
def locked(server, monkeypatch):
    monkeypatch.setattr(server.guard, "key", KEY.encode())
    return server


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def size():
    return "desktop"


@pytest.fixture
def page(browser, server, size):
    with browser.new_context(locale="en-GB", viewport=SIZES[size]) as context:
        page, errors, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.clock.install()
        page.goto(server.url)
        yield page
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in requests)


def send(page, text):
    page.fill("#query", text)
    page.press("#query", "Enter")


def say(page, text):
    """Send the text, and return its replies."""
    before = page.locator(".replies").count()
    send(page, text)
    expect(page.locator(".replies")).to_have_count(before + 1)
    return page.locator(".replies").last.locator("p").all_text_contents()


def send_and_hold(page, text):
    """Send the text, and return its request, which hangs until the test lets it go on."""
    held = []
    page.route("**/reply", lambda route: held.append(route), times=1)
    send(page, text)
    while not held:
        page.wait_for_timeout(10)
    return held[0]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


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


@at_both_sizes
def test_a_new_visitor_is_greeted_and_can_try_a_question(page):
    expect(page.locator(".welcome p")).to_contain_text("Hello")
    expect(page.locator(".welcome button")).to_have_text([*list(SHEET)[:3], OPENERS[0]])
    press(page, "怎么退货")
    expect(page.locator(".reply p")).to_have_text(SHEET["怎么退货"])
    links = page.locator(".reply a").evaluate_all("links => links.map(link => link.href)")
    assert links == ["https://example.com/?a=1&b=2", "http://example.org/a_(b)"]
    say(page, "https://example.com/mine")
    assert page.locator(".query a").count() == 0 and fits_the_screen(page)


def test_a_hidden_row_is_not_offered(site):
    bot = Bot.load(site.root)
    hidden = bot.assets.corpus.replies_holding(["99元"])
    assert first_questions(bot.hiding(hidden)) == ["怎么退货", "33朵玫瑰多少钱"]


@at_both_sizes
def test_suggestions_are_buttons_and_why_marks_what_was_ruled_out(page):
    (lead,) = say(page, "玫瑰多少钱")
    assert "11朵" not in lead
    page.fill("#query", "half typed")
    page.locator(".reply").get_by_role("button", name="33朵玫瑰多少钱").click()
    expect(page.locator(".reply p").last).to_have_text("259元。")
    expect(page.locator("#query")).to_have_value("half typed")
    press(page, "Why?")
    ruled_out = page.locator(".ruled-out", has_text="99元")
    expect(ruled_out).to_contain_text("ruled out: it has 33")
    expect(page.locator(".winner:not(.ruled-out)")).to_contain_text("259元")
    page.click("#language")
    expect(ruled_out).to_contain_text("已排除：问的是“33")
    expect(page.locator(".reason")).to_contain_text("这是自定义问答")


@at_both_sizes
def test_a_reload_keeps_everything_and_asks_again_what_was_pending(page, monkeypatch):
    (first,) = say(page, QUERY)
    page.click("#language")
    send_and_hold(page, OTHER)
    page.check("#compare")
    page.fill("#query", "half typed")
    batches = overhear(monkeypatch)
    page.reload()
    expect(page.locator(".query")).to_have_text([QUERY, OTHER])
    expect(page.locator(".reply")).to_contain_text([first, "为什么"])
    assert batches[-1] == ([OTHER], [[QUERY, first]])
    expect(page.locator("#query")).to_have_value("half typed")
    expect(page.locator("#compare")).to_be_checked()
    press(page, "新对话")
    page.reload()
    expect(page.locator(".welcome")).to_be_visible()
    assert page.locator(".query").count() == 0


def test_a_chat_survives_a_reload_when_storage_has_no_room_for_its_candidates(page):
    page.evaluate("""() => {
        const { setItem } = Storage.prototype;
        Storage.prototype.setItem = function (name, value) {
            if (value.length > 2000) throw new DOMException("full", "QuotaExceededError");
            setItem.call(this, name, value);
        };
    }""")
    replies = say(page, QUERY)
    page.reload()
    expect(page.locator(".reply p")).to_have_text(replies)
    expect(page.locator("#why")).to_contain_text("recent messages only")


@at_both_sizes
def test_a_server_that_hangs_locks_nothing(page):
    send_and_hold(page, QUERY)
    send(page, OTHER)
    page.clock.fast_forward(9_000)
    expect(page.locator(".trouble")).to_contain_text("has not answered")
    expect(page.locator(".reply")).to_have_count(1)
    page.clock.fast_forward(120_000)
    expect(page.locator(".trouble")).to_contain_text("did not answer")
    press(page, "Try again")
    expect(page.locator(".reply")).to_have_count(2)
    expect(page.locator(".query")).to_have_text([QUERY, OTHER])


@at_both_sizes
def test_a_failed_message_stays_apart_from_the_next(page, monkeypatch):
    batches = overhear(monkeypatch)
    send_and_hold(page, QUERY).fulfill(status=502, body="<h1>Bad Gateway</h1>")
    expect(page.locator(".trouble")).to_contain_text("cannot be reached")
    page.keyboard.type("hi")
    page.keyboard.press("Enter")
    expect(page.locator(".reply")).to_have_count(1)
    expect(page.locator(".query")).to_have_text([QUERY, "hi"])
    assert batches == [(["hi"], [[]])]
    press(page, "Try again")
    expect(page.locator(".reply")).to_have_count(2)


@at_both_sizes
def test_a_pending_reply_outlives_a_switch_of_language_but_not_a_new_chat(page):
    request = send_and_hold(page, QUERY)
    page.click("#language")
    expect(page.locator(".query")).to_have_text(QUERY)
    request.continue_()
    expect(page.locator(".reply")).to_contain_text("为什么")
    send_and_hold(page, OTHER)
    page.click("#reset")
    assert say(page, "11朵玫瑰多少钱") == ["99元。"]
    expect(page.locator(".exchange")).to_have_count(1)


@at_both_sizes
def test_why_shows_the_candidates_of_its_own_reply(page, size):
    page.check("#compare")
    say(page, QUERY)
    press(page, "Why?")
    shown = {"desktop": ["default", "paper"], "phone": ["paper"]}[size]
    expect(page.locator("#why h2:visible")).to_have_count(len(shown))
    expect(page.locator("#why h2:visible")).to_contain_text(shown)
    expect(page.locator(".chosen").last).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("size", ["phone"])
def test_on_a_phone_back_leads_from_the_candidates_to_the_chat(page, server):
    say(page, QUERY + "a" * 200)
    expect(page.locator("#send")).to_be_in_viewport(ratio=1)
    for leave in (
        page.go_back,
        lambda: page.click("#close"),
        lambda: (page.reload(), page.go_back()),
    ):
        press(page, "Why?")
        expect(page.locator("#query")).to_be_hidden()
        assert page.evaluate("panel.scrollWidth") == 360
        leave()
        expect(page.locator(".reply")).to_be_visible()
    page.go_back()  # no entry of the panel's is left over
    assert not page.url.startswith(server.url)


@at_both_sizes
def test_emoji_and_punctuation_get_the_fallback_from_both_systems(page, server):
    page.check("#compare")
    for message in ("😀", "？？？"):
        assert say(page, message) == [server.service.live.bot.assets.settings.fallback] * 2


@at_both_sizes
def test_the_key_is_asked_for_once(locked, page):
    expect(page.locator("#problem")).to_contain_text("needs its API key")
    send(page, QUERY)
    expect(page.locator(".trouble")).to_be_visible()
    page.fill("#key", "不对")
    page.press("#key", "Enter")
    expect(page.locator("#problem")).to_contain_text("key is wrong")
    assert not page.context.cookies()
    page.fill("#key", KEY)
    page.press("#key", "Enter")
    expect(page.locator(".reply")).to_have_count(1)
    expect(page.locator("#key")).to_be_hidden()
    page.reload()
    say(page, OTHER)
    page.click("#language")
    with page.expect_popup() as report:
        page.click("#report")
    expect(report.value.locator("h1")).to_have_text("语料太少，无法评测", use_inner_text=True)
    report.value.get_by_role("link", name="English").click()
    expect(report.value.locator("h1 .en")).to_be_visible()
    page.goto(f"{locked.url}/docs")
    expect(page.get_by_role("button", name="Authorize", exact=True)).to_be_visible()


def test_the_reports_cookie_opens_nothing_else(locked):
    assert "set-cookie" not in locked.get("/welcome").headers
    welcome = locked.get("/welcome", headers={"Authorization": f"Bearer {KEY}"})
    locked.cookies.clear()
    cookie = welcome.headers["set-cookie"].partition(";")[0]
    assert KEY not in cookie

    def status(path, cookie):
        return locked.get(path, headers={"Cookie": cookie}).status_code

    assert (status("/report", cookie), status("/report", cookie[:-1])) == (200, 401)
    assert {status(path, cookie) for path in ("/welcome", "/v1/models", "/metrics")} == {401}


@pytest.mark.parametrize("size", ["phone"])
def test_the_reports_charts_fit_a_phone(page, trained):
    page.goto("about:blank")
    page.set_content(report_path(trained, live_id(trained)).read_text("utf-8"))
    assert fits_the_screen(page)
    shrunk = page.locator("img").evaluate_all("all => all.map(i => i.width / i.naturalWidth)")
    assert shrunk and min(shrunk) > 0.45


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
