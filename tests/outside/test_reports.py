"""Each form of a report, read by the kind of program that it is for."""

import json
import os
import re
import shutil
import sys
import time
from pathlib import Path

import jsonschema
import pytest
from junitparser import Error, Failure, JUnitXml
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from conftest import GATE, REPOSITORY

SARIF = REPOSITORY / "target/tools/sarif/package/lib/schemas/sarif-2.1.0-rtm.5.json"
SCREENSHOTS = REPOSITORY / "target/screenshots"
MARKUP = "<img src=x onerror=alert(1)> **b** [l](http://x.test) | `c` &amp; ]]> {0}"
HOSTILE = f"{MARKUP}\n```\n# h\n</pre></script><script>alert(1)</script>\n::error::x\n##[error]x \x1b[2J\x9b\x01\uffff"


def bash(command):
    return {"event": {"tool_name": "Bash", "tool_input": {"command": command}}}


def add_controls(lab, name, fires, quiet, **keys):
    lab.write(f"fixtures/{name}/instrument.yaml", {"hook": f"{name}.sh", **keys})
    lab.write(f"fixtures/{name}/must-fire/violation/case.yaml", fires)
    lab.write(f"fixtures/{name}/must-stay-quiet/harmless/case.yaml", quiet)


@pytest.fixture
def mixed(lab):
    """A proven, a dead, an uncovered and an exempt hook, and a ledger that has gone silent, in one report."""
    refuse_env = GATE.replace("'git push --force'", ".env")
    lab.hooks(
        {
            "no-force-push": ("PreToolUse", "Bash", GATE),
            "protect-env": ("PreToolUse", "Write|Edit", refuse_env.replace("exit 2", "exit 1")),
            "protect-reads": ("PreToolUse", "Read|Grep", refuse_env),
            "ask-for-tests": ("Stop", "", GATE),
            "chime": ("Notification", "", "#!/bin/sh\n"),
        }
    )
    add_controls(lab, "no-force-push", bash("git push --force"), bash("git push"), covers=["Bash"])
    for name, tool in (("protect-env", "Write"), ("protect-reads", "Read")):
        cases = [{"event": {"tool_name": tool, "tool_input": {"file_path": path}}} for path in (".env", "a.txt")]
        add_controls(lab, name, *cases)
    ledgers = {"no-force-push": {"path": "gate.log", "time": "ts", "fired": {"hit": True}}}
    lab.write("mustfire.yaml", {"exempt": {"chime.sh": "Only plays a sound."}, "ledgers": ledgers})
    hours = [hour for hour in range(60 * 24) if hour // 24 % 7 < 5 and hour * 7919 % 13 < 8]
    rows = [{"ts": time.time() - hour * 3600, "hit": hour > 22 * 24 and hour % 5 == 0} for hour in hours]
    lab.write("gate.log", "".join(json.dumps(row) + "\n" for row in rows))
    lab.run("prove", "-o", "prove.json", code=3)
    lab.run("check", "-o", "check.json", code=2)
    lab.run("mutate", "no-force-push", "-o", "mutate.json")
    return lambda form: lab.run("report", "prove.json", "check.json", "mutate.json", "--format", form, code=3)


@pytest.fixture
def hostile(lab):
    lab.write("said.txt", HOSTILE)
    lab.hooks({"gate": ("PreToolUse", "Bash", "#!/bin/sh\ncat said.txt >&2 # </pre><img src=x> ```\nexit 1\n")})
    add_controls(lab, "gate", bash(HOSTILE) | {"why": HOSTILE}, bash("ls"), blind_spots=[HOSTILE, "1. x", "- y"])
    (lab.project / "fixtures/gate").rename(lab.project / "fixtures/<i>a,b::c%0A *d*")
    lab.write("mustfire.yaml", {"exempt": {MARKUP: HOSTILE}})
    return lambda form: lab.run("prove", "--format", form, code=3)


@pytest.fixture
def browse(lab):
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet, env=lab.env)
        trouble = []

        def browse(html, scheme="light"):
            lab.write("page.html", html)
            page = browser.new_page(color_scheme=scheme, offline=True)
            for event in ("dialog", "pageerror", "console"):
                page.on(event, lambda what: trouble.append(what))
            page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request))
            page.goto((lab.project / "page.html").as_uri())
            return page

        yield browse
        assert trouble == []


def validate(document, schema):
    jsonschema.validate(document, json.loads(Path(schema).read_text()), format_checker=jsonschema.FormatChecker())


def test_sarif_and_json_are_valid_against_their_schemas(mixed):
    sarif = json.loads(mixed("sarif"))
    validate(sarif, SARIF)
    levels = {result["ruleId"]: result["level"] for result in sarif["runs"][0]["results"]}
    assert (levels["crashed"], levels["gone-silent"]) == ("error", "warning")
    validate(json.loads(mixed("json")), REPOSITORY / "schemas/report.json")


def test_junit_never_shows_a_doubt_as_a_pass(mixed):
    cases = [case for suite in JUnitXml.fromstring(mixed("junit").encode()) for case in suite]
    results = {f"{case.classname} {case.name}": [type(result) for result in case.result] for case in cases}
    assert results["no-force-push must-fire::violation"] == []
    assert results["protect-env must-fire::violation"] == [Failure]
    assert results["no-force-push ledger"] == [Error]


def test_hostile_text_stays_text_for_programs(hostile):
    validate(json.loads(hostile("sarif")), SARIF)
    assert MARKUP in "".join(
        case.result[0].text or "" for case in next(iter(JUnitXml.fromstring(hostile("junit").encode())))
    )
    for form in ("text", "json", "junit", "sarif", "github", "markdown", "html"):
        text = hostile(form)
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\uffff]|##\\[", text), form
        commands = [line for line in text.splitlines() if re.match(r"\s*::[a-z]", line)]
        ours = r"::(error|warning|notice) ((file|line)=[^,:]+,)*title=[^,:]+::"
        assert all(re.match(ours, line) for line in commands) and bool(commands) == (form == "github"), form


def test_hostile_text_stays_text_in_markdown(hostile):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(hostile("markdown"))
    inline = [token for block in blocks for token in block.children or []]
    assert {token.type for token in inline} == {"text", "strong_open", "strong_close"}
    assert not {"html_block", "ordered_list_open"} & {block.type for block in blocks}
    texts = [token.content for token in inline]
    assert "b" not in texts and "h" not in texts and "- y" in texts
    assert sum(MARKUP in text for text in texts) >= 3


def test_hostile_text_stays_text_in_html(hostile, browse):
    page = browse(hostile("html"))
    assert [page.locator(tag).count() for tag in ("img", "i", "script")] == [0, 0, 1]
    assert MARKUP in page.locator("pre", has_text="# h").first.text_content()


def test_the_page_opens_on_the_grid_and_works_by_keyboard(mixed, browse):
    html = mixed("html")
    page = browse(html)
    rows = page.eval_on_selector_all("#grid tbody tr", "rows => rows.map(row => [...row.cells].map(c => c.className))")
    names = page.locator("#grid tbody th a").all_text_contents()
    assert page.locator("#grid thead th[scope=col]").all_text_contents()[:5] == "Bash Edit Grep Read Write".split()
    assert {name: row[1:] for name, row in zip(names, rows, strict=True)} == {
        "protect-env": ["broken", "", "unchecked", "", "", "broken", "", ""],
        "protect-reads": ["proven", "", "", "unchecked", "proven", "", "", ""],
        "ask-for-tests": ["unchecked", "", "", "", "", "", "unchecked", ""],
        "chime": ["unchecked", "", "", "", "", "", "", "unchecked"],
        "no-force-push": ["proven", "proven", "", "", "", "", "", ""],
    }
    assert page.locator("#tally").inner_text() == "5 guardrails: ✗ 1 broken ? 2 unchecked ○ 0 works ✓ 2 proven"
    assert re.search(r"gone-silent.* last fired on \d{4}-", page.locator("#grid .history").text_content())
    assert re.fullmatch(r"none for 2[23] days", page.locator("svg.Firings text").text_content())
    page.locator("#grid a", has_text="protect-reads").focus()
    page.keyboard.press("Enter")
    page.wait_for_selector(".card[open] > summary:focus:has-text('protect-reads')")
    page.keyboard.press("/")
    page.keyboard.type("gone-silent")
    assert page.locator(".card:visible > summary > b").all_text_contents() == ["no-force-push"]

    pages = {scheme: browse(html, scheme) for scheme in ("light", "dark")}
    assert len({page.evaluate("getComputedStyle(document.body).backgroundColor") for page in pages.values()}) == 2
    for scheme, page in pages.items():
        page.screenshot(path=SCREENSHOTS / f"{scheme}.png", full_page=True)


def test_the_filter_knows_states_and_scripts_and_says_when_nothing_matches(mixed, browse):
    page = browse(mixed("html"))
    for words, names in (
        ("unchecked", {"ask-for-tests", "chime"}),
        ("protect-reads.sh", {"protect-reads"}),
        ("zz", set()),
    ):
        page.fill("#filter", words)
        for shown in (".card:visible > summary > b", "#grid tbody tr:visible th a"):
            assert set(page.locator(shown).all_text_contents()) == names
        assert page.locator("#nothing").is_visible() == (not names)


def test_links_go_by_name_and_a_broken_cell_leads_to_its_finding(mixed, browse):
    page = browse(mixed("html"))
    assert page.locator("#card-protect-env .here").get_attribute("href") == "#card-protect-env"
    assert page.locator(".card").count() == page.locator(".card .here").count()
    page.locator("#grid td.broken a").last.click()
    page.wait_for_selector("#card-protect-env .finding[open] > summary:focus:has-text('crashed')")


def test_nothing_is_hidden_or_cut_off_on_a_phone(mixed, browse):
    page = browse(mixed("html"))
    page.set_viewport_size({"width": 375, "height": 700})
    page.eval_on_selector_all("details", "all => all.forEach(one => one.open = true)")
    too_large = "all => all.filter(one => one.scrollWidth > 375 || one.scrollHeight > one.clientHeight + 1).length"
    assert page.eval_on_selector_all("body, .wide, table", too_large) == 0
    assert "project" in page.locator("header").text_content()
    page.screenshot(path=SCREENSHOTS / "phone.png", full_page=True)


def test_the_page_holds_200_hooks_and_10000_findings(mixed, lab, browse):
    report = json.loads(mixed("json"))
    card = next(card for card in report["cards"] if card["name"] == "protect-env")
    report["cards"] = [
        card | {"name": f"hook-{number}", "findings": card["findings"][:1] * 50, "registrations": []}
        for number in range(200)
    ]
    lab.write("large.json", report | {"readings": [], "guardrails": []})
    page = browse(lab.run("report", "large.json", "--format", "html", code=3))
    # What keeps it quick is that no finding is laid out until its card is opened.
    assert (page.locator(".finding").count(), page.locator(".card[open]").count()) == (10_000, 0)
    print("loaded in", page.evaluate("performance.getEntriesByType('navigation')[0].duration"), "ms")


def test_our_own_files_are_valid_and_a_misspelt_key_is_not(lab):
    check = Path(sys.executable).with_name("check-jsonschema")
    for name in ("mustfire", "instrument", "case"):
        files = [path for folder in ("fixtures", "examples") for path in (REPOSITORY / folder).rglob(f"{name}.yaml")]
        lab.start(check, "--schemafile", REPOSITORY / f"schemas/{name}.json", *files)
        lab.write("wrong.yaml", "evnet: {}")
        lab.start(check, "--schemafile", REPOSITORY / f"schemas/{name}.json", "wrong.yaml", code=1)
    lab.start(check, "--builtin-schema", "github-actions", REPOSITORY / "action.yml")
    lab.start(check.with_name("pre-commit"), "validate-manifest", REPOSITORY / ".pre-commit-hooks.yaml")


def test_progress_and_colour_show_only_on_a_terminal(mixed, lab):
    def on_a_terminal(**env):
        ours, theirs = os.openpty()
        lab.start(
            "sh",
            "-c",
            f"stty cols 80 rows 24 <{os.ttyname(theirs)}; {lab.program} prove no-force-push >{os.ttyname(theirs)} 2>&1",
            TERM="xterm",
            **env,
        )
        return os.read(ours, 1 << 16).decode()

    assert "running controls" in on_a_terminal() and "\x1b[32m" in on_a_terminal()
    assert "\x1b[32m" not in on_a_terminal(NO_COLOR="1")
    assert "running controls" not in lab.start("sh", "-c", f"{lab.program} prove no-force-push 2>&1")
