"""The dashboard in Chromium: the demo's, and one filled through webhooks with hostile text."""

import importlib.util
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest
from github_shop import BACKEND, CONFIG, COPY, CULPRIT, FIX, TAX, copy, job_log, played, tax, unittest_file
from openapi_schema_validator import OAS31Validator
from service_process import Service, missing, signed

from suitegate.core.findings import Step
from suitegate.service.server.web.chains import trees
from suitegate.service.server.web.markup import postmortem_html

HOSTILE = (
    '</title></pre><script>alert(1)</script><img src=/planted onerror="alert(2)">{{7*7}}`<b>`[x](javascript:alert(3))'
)
MACHINE_READ = ("/api/", "/healthz", "/metrics")
# The pages' policy would stop a planted script from running, so look for the elements themselves.
PLANTED = "script, b, iframe, [onerror], [onmouseover], img:not([src='/static/icon.svg']), a[href^='javascript' i]"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("Chromium")
    if not importlib.util.find_spec("playwright"):
        missing("The browser extra")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("demo"), None, "--demo", "--data", "data") as service:
        yield service


@contextmanager
def visiting(browser, service, **options):
    """Fails on a dialog, an error in the console, a failed request, or one to another host."""
    headers = {"Authorization": service.http.headers["Authorization"]}
    page, troubles = browser.new_page(base_url=service.url, extra_http_headers=headers, **options), []
    page.set_default_timeout(120_000)
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.url.startswith(service.url) or troubles.append(request.url))
    page.on("response", lambda response: response.status < 400 or troubles.append(response.url))
    yield page
    page.close()
    assert troubles == []


def crawl(page):
    """Open every page that is linked, and return their texts by path."""
    texts, paths = {}, ["/"]
    for path in paths:
        page.goto(path)
        assert page.locator(PLANTED).count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{path} is wider than the window"
        texts[path] = page.locator("body").text_content()
        links = page.eval_on_selector_all("a[href^='/']", "links => links.map(link => link.getAttribute('href'))")
        paths += [link for link in dict.fromkeys(links) if link not in paths and not link.startswith(MACHINE_READ)]
    return texts


def test_from_the_overview_to_a_postmortem_and_a_plan(browser, demo):
    with visiting(browser, demo) as page:
        page.goto("/")
        gpu, escapes = page.get_by_role("img").all()
        assert escapes.get_attribute("aria-label") == "4 escapes in 12 weeks"
        assert all(bar.bounding_box()["height"] > 1 for bar in escapes.locator("rect").all())
        assert gpu.locator("rect").count() >= 4

        page.get_by_role("link", name="broken by PR 105").click()
        assert "Ask the pool" in page.locator(".timeline .culprit").text_content()
        assert "Rename swa_window_size" in page.locator(".prose").text_content()

        page.get_by_role("link", name="#106").click()
        assert "broken on main" in page.locator("#triage").text_content()
        changed, test = page.locator(".node.changed").first, page.locator(".node.test").first
        assert "MAX_BLOCK" in changed.text_content() and "tests/test_" in test.text_content()
        assert changed.bounding_box()["x"] + changed.bounding_box()["width"] < test.bounding_box()["x"]

        page.get_by_role("link", name="Flaky tests").click()
        page.get_by_role("link", name="test_jit_sparse_attention.py").click()
        assert page.locator(".badge.passed-on-retry").count() > 1


def test_the_demo_has_an_owners_figures_an_open_incident_and_deliveries(browser, demo):
    assert (demo.data / "demo/suitegate.sqlite").exists()
    with visiting(browser, demo) as page:
        page.goto("/")
        figures = [" ".join(text.split()) for text in page.locator(".figure").all_inner_texts()]
        assert "GPU hours saved" in figures[0]
        assert figures[1:4] == [
            "0 missed by plans, of 4 incidents",
            "4 h 00 min median time to repair",
            "1 ongoing incident",
        ]
        assert "test_jit_sparse_attention.py" in page.locator("#flaky").text_content()
        lists = {
            "Pull requests": ("FAKE rename", 1),
            "Incidents": ("ongoing", 1),
            "Flaky tests": ("%", 0),
            "Deliveries": ("request 114", 1),
        }
        for name, (words, count) in lists.items():
            page.get_by_role("navigation").get_by_role("link", name=name).click()
            assert page.locator("tbody tr").count() > count
            assert search(page, words).count() == count


def search(page, words):
    page.get_by_role("searchbox").fill(words)
    with page.expect_navigation():
        page.get_by_role("button", name="Search").click()
    return page.locator("section:has([role=search]) tbody tr")


def test_verdicts_and_an_incidents_impact_follow_later_events(browser, tmp_path, github):
    drift = {"error": "AttributeError: 'FakePool' object has no attribute 'page_size'"}
    with Service(tmp_path / "service", github) as service, visiting(browser, service) as page:

        def shown(path, part="#triage"):
            service.deliver_all(github)
            page.goto(f"/r/acme/shop/{path}")
            return page.locator(part).inner_text()

        flaky = github.open_pull(tax(21))
        run = github.start_run(pull=flaky)
        played(github, run, failed=[TAX])
        assert "this change" in shown(f"pulls/{flaky}")
        run |= {"run_attempt": 2, "run_started_at": github.tick()}
        played(github, run, passed=[TAX])
        assert "attempt 2 passed" in shown(f"pulls/{flaky}") and not page.locator("#triage .badge").is_visible()
        page.locator(".outdated > summary").click()
        assert page.locator("#triage .badge").inner_text() == "flaky"

        github.push(CULPRIT)
        hit = github.open_pull(copy("rows"))
        played(github, github.start_run(pull=hit), failed=[BACKEND], **drift)
        assert "to confirm" in shown(f"pulls/{hit}")
        played(github, github.dispatches[-1], failed=[BACKEND], **drift)
        assert "fails in the same way on the default branch" in shown(f"pulls/{hit}")

        (number,) = github.issues
        assert "1 unrelated pull request." in shown(f"incidents/{number}", "#impact")
        played(github, github.start_run(pull=github.open_pull(tax(22))), failed=[BACKEND], **drift)
        assert "2 unrelated pull requests" in shown(f"incidents/{number}", "#impact")
        assert "1 unrelated" not in page.locator("main").inner_text()

        github.push(FIX)
        played(github, github.start_run(event="schedule"), passed=[BACKEND])
        assert "Update the branch" in shown(f"pulls/{hit}") and page.locator("#triage .badge.over").is_visible()
        github.update_pull(hit, copy("rows[:]"))
        assert "A newer push" in shown(f"pulls/{hit}") and not page.locator("#triage pre").first.is_visible()


def test_a_large_plan_an_old_pull_request_and_past_days(browser, tmp_path, github):
    steps = {
        f"shop/step{n}.py": f"from shop.step{n + 1} import f{n + 1}\n\n\ndef f{n}():\n    return f{n + 1}()\n"
        for n in range(5)
    }
    tests = {f"tests/kernel/test_many{n:03}.py": unittest_file("from shop.step0 import f0", "f0()") for n in range(105)}
    github.push(steps | tests | {"shop/step5.py": "def f5():\n    return 1\n"})
    github.push({"suitegate.toml": CONFIG.replace("gpus = 0", "gpus = 1")})
    old = github.open_pull(tax(21))
    github.events.clear()
    github.advance(minutes=5)
    with Service(tmp_path / "service", github) as service, visiting(browser, service) as page:
        pull = github.open_pull({"shop/step5.py": "def f5():\n    return 0\n"})
        played(github, github.start_run(pull=pull), failed=list(tests)[:25])
        played(github, github.start_run(pull=old), failed=[TAX])
        service.deliver_all(github)
        page.goto(f"/r/acme/shop/pulls/{old}")
        assert "no plan" in page.locator(".lead").inner_text() and TAX in page.locator("#triage").inner_text()

        page.goto(f"/r/acme/shop/pulls/{pull}")
        assert page.locator("#triage .entry").count() == 25
        gap = page.locator(".gap").first
        gap.locator("summary").click()
        assert "shop/step1.py" in gap.inner_text()
        page.get_by_role("link", name="Next").click()
        assert page.locator("#tests tbody tr").count() == 5 == page.locator(".node.test").count()
        last = search(page, "many104")
        last.get_by_text("Chain").click()
        assert "shop/step3.py" in last.inner_text()

        def bars():
            page.goto("/")
            return page.get_by_role("img").first.locator("rect title").all_text_contents()

        with closing(sqlite3.connect(service.data / "suitegate.sqlite", timeout=30)) as database, database:
            for table in "plans", "costs":
                database.execute(f"UPDATE {table} SET time = time - 2 * 86400")
        before = bars()
        github.label(pull, "run-all-tests")
        service.deliver_all(github)
        assert before and bars() == before


def test_every_page_fits_a_phone(browser, demo):
    with visiting(browser, demo, viewport={"width": 390, "height": 800}, color_scheme="dark") as page:
        assert len(crawl(page)) > 20


def test_the_api_answers_as_it_is_described(demo):
    document = demo.get("/api/v1/openapi.json").json()
    for path, verbs in document["paths"].items():
        address = path.format(owner="demo", name="serving", number=111 if "incidents" in path else 106)
        reply = demo.get(address, params={"test": "tests/test_prefill_backend.py"})
        assert reply.status_code == 200 and verbs["get"]["description"]
        if path.startswith("/api/v1/"):
            shape = verbs["get"]["responses"]["200"]["content"]["application/json"]["schema"]
            assert shape
            OAS31Validator(shape | {"components": document["components"]}).validate(reply.json())


def test_the_demo_takes_no_webhook(demo):
    assert demo.post(b"{}", signed(b"{}", "ping", secret="")).status_code == 401


def test_hostile_titles_paths_and_logs_stay_text(browser, tmp_path, github):
    odd = "tests/unit/test_<img src=planted onerror=alert(4)>'\" onmouseover='x.py"
    title, error = f"{HOSTILE} \u202e{'W' * 120}", f"AssertionError: {HOSTILE} {'W' * 300}"
    github.push({odd: unittest_file("from shop.tax import rate", "rate() > 0")})
    played(github, github.start_run(event="schedule"), [TAX, BACKEND, COPY])
    pull = github.open_pull(tax(0), title)
    run = github.start_run(pull=pull)
    github.add_job(run, HOSTILE, "failure", job_log([], [TAX], error))
    github.jobs_of(run)[0]["html_url"] = "javascript:alert(5)"
    github.finish(run)
    with Service(tmp_path / "service", github) as service:
        service.deliver_all(github)
        github.merge(pull)
        played(github, github.start_run(event="schedule"), [], [TAX], HOSTILE, error=error)
        service.deliver_all(github)
        with visiting(browser, service) as page:
            texts = crawl(page)
    plan, incident = texts[f"/r/acme/shop/pulls/{pull}"], texts["/r/acme/shop/incidents/2"]
    assert f"{HOSTILE} \\u202e" in plan and odd in plan and f"AssertionError: {HOSTILE}" in plan
    assert HOSTILE in texts["/"] and f"AssertionError: {HOSTILE}" in incident
    assert not any("\u202e" in text for text in texts.values())


def test_a_postmortem_edited_on_github_brings_no_markup():
    edited = "# Title\n\n<script>x</script> ![a](http://127.0.0.1/a.png) [b](JavaScript:x) [c](data:image/png;base64,x)"
    html = postmortem_html(
        f"{edited}\r\n\r\n## Timeline\r\n\r\ngone\r\n\r\n## Impact\r\n\r\nkept", without=("Timeline",)
    )
    assert [text for text in ("<script", "<img", 'href="J', 'href="data', "Title", "gone") if text in html] == []
    assert "<h2>Impact</h2>\n<p>kept</p>" in html


def test_chains_share_their_common_steps_and_long_ones_are_cut():
    change, shared, *far = (Step(f"{name}.py", 1, name) for name in "cstuvw")
    near, distant = Step("near.py", 1, "runs"), Step("distant.py", 1, "runs")
    (root,) = trees({"near.py": [near, shared, change], "distant.py": [distant, *far, shared, change]})
    (middle,) = root.branches
    first, second = middle.branches
    (last,) = second.branches
    assert (root.step, middle.step, first.test) == (change, shared, "near.py")
    assert (second.step, last.test, last.left_out) == (far[-1], "distant.py", far[-2::-1])
