"""The console in a real Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from support.command import wait_until
from support.console import MARKUP, Console, kill
from support.tools import missing, need

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

AXE = Path(__file__).parents[3] / ".ci/axe/node_modules/axe-core/axe.min.js"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 700}
# The narrow, dark page differs from the other only in its colours and sizes.
PASSES = (
    (NARROW, "dark", ["color-contrast", "link-in-text-block", "target-size"]),
    (WIDE, "light", None),
)
DEPLOY = """set -e
reliq step build --undo 'touch undone' -- printf '\\033[32mbuilt\\033[0m\\n'
reliq ask "Ship $1?"
"""


@pytest.fixture(scope="module")
def browser():
    program = need("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        arguments = [*OFFLINE, "--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=arguments)


@pytest.fixture
def page(browser):
    """It fails the test on a script's error, a breach of the policy, or another host's URL."""
    with browser.new_context(viewport=WIDE) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        own = ("http://127.0.0.1:", "file:")
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        yield page
    assert not faults


def audit(page):
    if not AXE.exists():
        missing("axe-core is not installed; .ci/run installs it")
    page.evaluate(AXE.read_text())
    for size, scheme, rules in PASSES:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        options = {"preload": False, "resultTypes": ["violations"]} | (
            {"runOnly": rules} if rules else {}
        )
        found = page.evaluate("async how => (await axe.run(how)).violations", options)
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(each["id"], each["nodes"][0]["html"]) for each in serious], page.url
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    page.wait_for_load_state()


def act(page, link, told, **fields):
    follow(page, link)
    for name, value in {"name": "on call", "note": "it's fixed", **fields}.items():
        page.fill(f"#act [name={name}]", value)
    shown = page.text_content("#command")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text(told)
    assert page.text_content("[role=status] code") == shown


def test_every_page_and_action(reliq_on_each, page):
    reliq, store = reliq_on_each, reliq_on_each.store
    kill(store, "mail", [MARKUP] * 52, fault="smtp:550")
    deploy = reliq.script("deploy.sh", DEPLOY)
    good, bad = (int(reliq("run", "--later", "--retries", 0, "--", deploy, v).out) for v in "AB")
    reliq("schedule", "set", "backup", "0 2 29 2 *", "--retries", 0, "--", "false")
    reliq.start("worker", "-j", 3)
    console = Console(reliq)
    wait_until(lambda: len(store.status().questions) == 2)

    page.goto(console.url)
    assert page.url == f"{console.origin}/"
    expect(page).to_have_title("(3) Overview · reliq")
    act(page, "Pause: mail", "Paused the queue mail")
    assert [queue.name for queue in store.status().queues if queue.paused] == ["mail"]
    act(page, "Resume: mail", "Resumed the queue mail")
    act(page, "Approve: Ship A?", f"Approved message {good}")
    reliq("wait", good)
    page.keyboard.press("/")
    page.keyboard.type(f"{bad}\n")
    act(page, "Reject: Ship B?", f"Rejected message {bad}")
    expect(page.locator("h1")).to_contain_text("dead")
    act(page, "Undo", "queued the undos")
    wait_until((reliq.folder / "undone").exists)

    follow(page, "Jobs")
    follow(page, "backup")
    act(page, "Pause", "Paused backup")
    act(page, "Resume", "Resumed backup")
    follow(page, "Run now")
    page.get_by_role("button", name="Run the schedule").dblclick()
    expect(page.get_by_role("status")).to_contain_text("Enqueued a run")
    wait_until(lambda: store.count("schedule/backup", state="dead"))
    page.reload()
    assert store.count("schedule/backup") == 1
    expect(page.locator(".durations use")).to_have_count(1)

    follow(page, "Overview")
    follow(page, "smtp:550 in mail")
    expect(page.locator("tbody tr")).to_have_count(50)
    follow(page, "Older")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.locator("tbody a").first.click()
    expect(page.get_by_label("Body")).to_have_text(MARKUP)
    act(page, "Move", "Moved 1 message", to="parked")
    act(page, "Cancel", "Cancelled 1 message")
    follow(page, "Messages")
    page.get_by_label("Fault").fill("smtp:*")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{console.origin}/messages?fault=smtp%3A*")
    act(page, "Replay", "Replayed 51 messages")

    assert (store.count("mail", state="ready"), store.count("parked", state="cancelled")) == (51, 1)
    noted = {
        entry.event
        for entry in store.log()
        if (entry.on_behalf_of, entry.note) == ("on call", "it's fixed")
    }
    assert noted >= {"pause", "resume", "answer", "undo", "move", "cancel", "replay"}


def test_every_page_is_accessible_and_a_report_opens_from_a_file(reliq, page):
    console = Console(reliq)
    page.goto(console.url)
    audit(page)
    kill(reliq.store, "a queue with a long name " * 4, [MARKUP] * 2)
    reliq(
        "schedule", "set", "backup", "0 2 29 2 *", "--retries", 0, "--", "sh", "-c", "ls /no/such"
    )
    reliq("schedule", "run", "backup")
    reliq("run", "--later", "--", reliq.script("deploy.sh", DEPLOY), "it")
    reliq.start("worker", "-j", 2)
    wait_until(lambda: reliq.store.status().questions and reliq.store.count(state="dead") == 3)

    pages = ("", "messages", "messages/3", "messages/4", "jobs", "job?name=backup", "messages/99")
    for path in (*pages, "confirm/replay"):
        page.goto(f"{console.origin}/{path}")
        audit(page)

    reliq("report", "-o", "report.html")
    console.process.kill()
    page.context.set_offline(True)
    page.goto((reliq.folder / "report.html").as_uri())
    audit(page)
    follow(page, "Message 4")
    expect(page.locator("#message-4 h1")).to_be_in_viewport()
    expect(page.locator(".badge").first).to_have_css("font-weight", "600")


def test_live_output_follows_in_colour_unless_it_is_being_read(reliq, page):
    loop = 'for n in 1 2 3; do until [ -e go$n ]; do sleep 0.05; done; seq -f "$n-%g" 100; done'
    reliq(
        "run", "--later", "--", reliq.script("talk.sh", f"printf '\\033[31mred\\033[0m\\n'; {loop}")
    )
    reliq.start("worker")
    console = Console(reliq)
    page.goto(console.url.replace("/?", "/messages/1?"))
    log = page.get_by_label("stdout of attempt 1")
    expect(log.get_by_text("red")).to_have_css("color", "rgb(255, 136, 134)")

    (reliq.folder / "go1").touch()
    expect(log.get_by_text("1-100")).to_be_in_viewport()

    log.evaluate("log => log.scrollTop = 200")
    log.get_by_text("1-20").select_text()
    place = log.get_by_text("1-20").bounding_box()
    for number in (2, 3):
        (reliq.folder / f"go{number}").touch()
    expect(log).to_contain_text("3-100")
    expect(page.locator("h1")).to_contain_text("done")
    assert page.evaluate("getSelection().toString()").strip() == "1-20"
    assert log.get_by_text("1-20").bounding_box() == pytest.approx(place, abs=1)


def test_a_refresh_leaves_a_list_and_a_form_alone_and_outlasts_the_server(reliq, page):
    kill(reliq.store, "mail", ["first"])
    token = {"RELIQ_CONSOLE_TOKEN": "the same after a restart"}
    console = Console(reliq, env=token)
    page.goto(console.url.replace("/?", "/messages?"))
    page.get_by_label("Fault").press_sequentially("half typ")

    console.stop()
    expect(page.get_by_role("alert")).to_contain_text("This page is stale")
    kill(reliq.store, "mail", ["second"])
    Console(reliq, "--listen", console.address, env=token)

    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#states")).to_contain_text("Dead 2")
    page.keyboard.type("ed")
    expect(page.get_by_label("Fault")).to_have_value("half typed")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("button", name="The list has changed").click()
    expect(page.locator("tbody tr")).to_have_count(2)

    expect(page.get_by_role("button", name="This is as of")).to_be_hidden()
    drawn_long_ago = {"Reliq-Tag": "1", "Reliq-Age": "20"}
    page.route("**/messages", lambda route: route.fulfill(status=204, headers=drawn_long_ago))
    expect(page.get_by_role("button", name="This is as of")).to_be_visible()
