"""The report as a file, and as a page in Chromium."""

import re
import shutil
from collections import defaultdict
from contextlib import ExitStack
from itertools import pairwise

import pytest
from playwright.sync_api import expect, sync_playwright

from gca import api
from tests.projections.report.reports import (
    ARABIC,
    BRACKETS,
    CHECKPOINT,
    CHINESE,
    HOSTILE,
    MARKUP,
    STEPS,
    VERSE,
    Report,
    write_report,
)
from tests.support import OPEN, error, gca, open_scenes, simulate, sql, tamper, write_json

DESKTOP, PHONE = 1280, 360
COLOURS = """[getComputedStyle(document.body).color,
    Object.values(Chart.instances)[0].data.datasets[0].backgroundColor]"""
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser(pair, many, unlike, written, unfinished, hostile):
    """The reports come first, so that they are not made inside playwright's event loop."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip(f"No browser: none of {', '.join(names)} is on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture(scope="module")
def tabs(browser):
    """By file. A report stays open, as loading it costs more than most of the tests."""
    return defaultdict(browser.new_context(offline=True).new_page)


@pytest.fixture
def visit(tabs):
    """Builds a view afresh. A console message, error or request for a file fails the test."""
    problems = []
    listeners = {
        "console": lambda message: problems.append(message.text),
        "pageerror": lambda error: problems.append(str(error)),
        "request": lambda r: None if r.is_navigation_request() else problems.append(r.url),
    }

    def show(report, route="", width=DESKTOP, *, fresh=False, color_scheme="light"):
        """A test of the theme or of the first focus needs a `fresh` tab, which no other gets."""
        tab = tabs[object() if fresh else report.file]
        for event, listener in listeners.items():
            tab.on(event, listener)
            after.callback(tab.remove_listener, event, listener)
        tab.bring_to_front()  # One at the back is given few frames, for which a click waits.
        tab.set_viewport_size({"width": width, "height": 800})
        if tab.url == "about:blank":
            tab.emulate_media(color_scheme=color_scheme)
            tab.goto(f"{report.file.as_uri()}#/{route}")
        else:
            go(tab, "nowhere")
            go(tab, route)
        after.callback(tab.evaluate, "localStorage.clear(); document.body.className = ''")
        return tab

    with ExitStack() as after:
        yield show
    assert problems == []


def go(page, route):
    """Change the address, and wait until the page has followed it."""
    page.evaluate(
        """hash => location.hash === hash || new Promise(done => {
            addEventListener("hashchange", () => done(true), {once: true});
            location.hash = hash;
        })""",
        f"#/{route}",
    )


def every_route(report):
    own = [route for each in report.ids for route in (f"evaluation/{each}", f"session/{each}/1")]
    return ["", "why", "sessions", "takes", *own]


def count(report, condition):
    statement = (
        "SELECT count(*) FROM sessions s JOIN scenes USING (evaluation, scene) "
        f"JOIN gca_lines USING (evaluation, session) WHERE {condition}"
    )
    return sql(statement, db=report.db)[0][0]


def test_the_file_carries_the_projections_figures_unchanged(pair):
    data = pair.data
    assert data["comparison"] == api.compare(*pair.ids, db=pair.db).model_dump(mode="json")
    for each, carried in zip(pair.ids, data["evaluations"], strict=True):
        assert carried["results"] == api.results(each, db=pair.db).model_dump(mode="json")
        assert carried["diagnosis"] == api.diagnose(each, db=pair.db).model_dump(mode="json")
    assert len(data["scenes"]) == 12


def test_hostile_text_adds_no_markup_to_the_file(hostile, pair):
    text = hostile.file.read_text("utf-8")
    plain = pair.file.read_text("utf-8")
    assert text.count("<script") == text.count("</script>") == plain.count("<script")
    assert "<img" not in text
    assert "<!--" not in text
    assert "default-src &#39;none&#39;" in text
    assert hostile.data["evaluations"][0]["results"]["actor"] == HOSTILE


def test_the_policy_runs_no_script_but_the_pages_own(browser, unfinished, tmp_path):
    text = unfinished.file.read_text("utf-8")
    borrowed = re.search(r'integrity="[^"]+"', text)[0]
    added = (
        "<script>window.ran='inline'</script>"
        '<script type="module" src="data:text/javascript,window.ran=1"></script>'
        f'<script type="module" src="data:text/javascript,window.ran=2" {borrowed}></script>'
    )
    file = tmp_path / "altered.html"
    file.write_text(text.replace("</body>", f"{added}</body>"), "utf-8")
    with browser.new_page(offline=True) as page:
        page.goto(file.as_uri())
        expect(page.locator("main")).to_contain_text("No comparison")
        assert page.evaluate("window.ran") is None


def test_the_overviews_show_scores_intervals_and_what_was_measured(visit, pair):
    page, found = visit(pair), pair.results[0]
    main = page.locator("main")
    expect(main).to_contain_text(api.compare(*pair.ids, db=pair.db).pairs[0].verdict)
    expect(main).to_contain_text("not an official ranking")
    expect(main.get_by_role("img")).to_have_count(3)
    main.get_by_role("link", name=found.name).click()
    low, high = found.ci95["Average"] or (0, 0)
    for text in (
        f"{found.scores['Average']:.2f}{low:.2f} to {high:.2f}",
        found.digest,
        found.protocol,
        f"{found.gca.lines.total:,} in all",
        "matched when this page was made",
    ):
        expect(main).to_contain_text(text)
    main.get_by_role("link", name="Character Fidelity").click()
    expect(main).to_contain_text("Flaws in Character Fidelity")
    bars = page.locator("[aria-label='Flaws in a session'] tbody td").all_text_contents()
    counts = api.diagnose(found.id, db=pair.db).dimensions["Character Fidelity"].flaw_counts
    assert {flaws: int(bar) for flaws, bar in enumerate(bars) if bar != "0"} == counts


def test_a_reader_filters_opens_a_session_and_follows_its_link(visit, pair):
    page = visit(pair)
    page.get_by_role("link", name="Sessions", exact=True).click()
    rows = page.locator("main tbody tr")
    expect(rows).to_have_count(50)
    page.get_by_role("link", name="Next page").click()
    expect(rows).to_have_count(10)
    page.get_by_label("Book", exact=True).select_option("Dracula")
    expect(rows).to_have_count(5)
    page.get_by_label("Evaluation", exact=True).select_option(pair.ids[1])
    expect(rows).to_have_count(1)
    rows.get_by_role("link").click()
    expect(page.get_by_role("heading", name="As played")).to_be_visible()

    shown = page.locator(".play").all_inner_texts()
    page.reload()
    assert page.locator(".play").all_inner_texts() == shown
    page.go_back()
    expect(rows).to_have_count(1)
    page.go_back()
    expect(page.get_by_label("Evaluation", exact=True)).to_have_value("")
    expect(rows).to_have_count(5)
    go(page, f"session/{pair.ids[0]}/1?book=Dracula")  # Not among those that the filter keeps.
    expect(page.locator("main nav")).to_contain_text("1 of 60")
    go(page, "session/nothing/1")
    expect(page.locator("h1")).to_have_text("Not in this report")


def test_filters_and_order_in_the_address_agree_with_the_tables(visit, pair):
    page = visit(pair, "sessions")
    same = "evaluation = s.evaluation AND session = s.session"
    for query, condition in {
        "has=retry": "retries",
        "has=refused": "refused",
        "has=truncated": "truncated",
        "has=blocked": f"EXISTS (SELECT 1 FROM calls WHERE {same} AND outcome = 'blocked')",
        "has=constructor": "0",
        "status=complete": "status = 'complete'",
        "min=55&max=70": "average BETWEEN 55 AND 70",
        "q=DRACULA+vigil": "book = 'Dracula'",
        "split=nothing": "0",
    }.items():
        go(page, f"sessions?{query}")
        expect(page.locator("main").get_by_role("status")).to_have_text(
            f"{count(pair, condition)} of 60 sessions"
        )
    go(page, "sessions?sort=-average")
    best = sql("SELECT average FROM sessions ORDER BY 1 DESC LIMIT 50", db=pair.db)
    # Many of these end in an exact half, which JavaScript alone would round the other way.
    assert page.locator("td.figure").all_inner_texts() == [f"{score:.2f}" for (score,) in best]


def test_a_session_shows_its_lines_sums_calls_and_commands(visit, pair):
    details = (api.session(pair.ids[1], number, db=pair.db) for number in range(1, 13))
    detail = next(found for found in details if found.summary["fallbacks"] and found.scores)
    page = visit(pair, f"session/{detail.id}/{detail.session}")
    speakers = page.locator(".play").first.locator(".speaker").all_text_contents()
    assert speakers == [line["speaker"] for line in detail.lines]
    expect(page.locator(".flaws li")).to_have_count(len(detail.flaws))
    for part, critique in zip(detail.scores, page.locator(".critique").all(), strict=True):
        working = f"({part['severity']:g} − 0.3 × {part['rounds']}) × 5) = {part['score']:.2f}"
        expect(critique).to_contain_text(working)
    assert page.locator(".calls .command").all_inner_texts() == [
        f"gca show {detail.id} {detail.session} --request {call['event']} --db {pair.db}"
        for call in detail.calls
    ]
    drawn = [line["next_speaker"] for line in detail.lines if line["next_reason"] == "fallback"]
    expect(page.locator(".calls tr", has_text="was drawn")).to_contain_text(drawn)
    expect(page.locator(".calls tr", has_text="was drawn")).to_have_count(len(drawn))
    page.locator(".calls .command").first.click()
    expect(page.locator("#announcer")).to_have_text(re.compile("Copied|Selected"))
    page.get_by_label("Show thoughts").uncheck()
    expect(page.locator(".play .thought").first).to_be_hidden()


def test_two_models_takes_stand_side_by_side(visit, pair):
    page = visit(pair, f"session/{pair.ids[1]}/1")
    page.get_by_role("link", name="Beside another take").click()
    takes = page.locator(".columns > section h2")
    expect(takes).to_contain_text(["simulated-novice", "simulated-veteran"])
    title = page.locator("h1").inner_text()
    page.get_by_label("Second take").select_option(index=1)
    expect(takes).to_contain_text(["simulated-novice", "simulated-veteran, run 2"])
    page.get_by_role("link", name="Next scene").click()
    expect(page.locator("h1")).not_to_have_text(title)
    expect(takes).to_contain_text(["simulated-novice", "simulated-veteran, run 2"])


def test_takes_on_scenes_that_share_only_an_id_say_so(visit, tmp_path):
    db, scenes = tmp_path / "gca.db", tmp_path / "scenes.json"
    scene = open_scenes()[0]
    runs = []
    for scenario in ("It is morning.", "It is night."):
        write_json(scenes, [scene | {"scenario": scenario}])
        runs.append(api.run(scenes=scenes, prompts="open", simulate=True, rounds=2, db=db))
    page = visit(write_report(db, *runs), "takes")
    expect(page.locator(".trouble")).to_contain_text("the same id but other text")


def test_two_judges_of_the_same_transcripts_are_compared(visit, tmp_path):
    db = tmp_path / "gca.db"
    played = api.run(simulate=True, limit=2, rounds=2, db=db, **OPEN)
    again = api.rejudge(played.id, judge="simulated-second", simulate=True, db=db)
    page = visit(write_report(db, played, again))
    expect(page.get_by_label("Agreement of the judges").locator("tbody tr")).to_have_count(4)


def test_side_by_side_steps_through_the_scenes_that_both_sides_played(visit, many):
    whole, part = (f"…checkpoint-{step}" for step in (STEPS[-1], STEPS[0]))
    own = "SELECT scene, session FROM sessions WHERE evaluation = ?"
    left, right = (dict(sql(own, many.ids[i], db=many.db)) for i in (-1, 1))
    assert len(left) > len(right)
    scene = next(iter(right))
    page = visit(
        many, f"takes?left={many.ids[-1]}/{left[scene]}&right={many.ids[1]}/{right[scene]}"
    )
    menu = page.locator("#take-scene")
    scenes = menu.locator("option").all_text_contents()
    assert sorted(scenes) == sorted(right)
    menu.select_option(scenes[-2])
    menu.focus()
    for key, place in (("j", -1), ("j", -1), ("k", -2)):
        expect(page.locator(".byline")).to_contain_text(menu.input_value())
        page.keyboard.press(key)
        expect(page.locator(".byline")).to_contain_text(scenes[place])
        expect(page.locator(".columns > section h2")).to_contain_text([whole, part])


def test_j_steps_after_a_menu_was_used_and_leaves_its_choice(visit, pair):
    page = visit(pair, "sessions")
    menu = page.locator("#filter-book")  # It offers Jane Eyre.
    menu.focus()
    page.keyboard.press("j")
    expect(page.locator(".results nav")).to_contain_text("Page 2 of 2")
    page.keyboard.press("j")
    expect(menu).to_have_value("")


def test_a_session_keeps_its_lists_filters_and_order_over_a_reload(visit, pair):
    page = visit(pair, "sessions?book=Dracula&sort=-average")
    averages = page.locator("td.figure").all_inner_texts()
    page.locator("tbody a").first.click()
    page.reload()
    page.keyboard.press("j")
    expect(page.locator("main nav")).to_contain_text("2 of 5")
    expect(page.locator(".strip dd").first).to_have_text(averages[1])
    page.locator("main nav a").first.click()
    expect(page.locator("td.figure")).to_have_text(averages)


def test_a_leaderboard_puts_each_pairs_gap_in_its_own_row_and_column(visit, many):
    compared = api.compare(*many.ids[1:], db=many.db)
    page = visit(many)
    ranks = page.locator("[aria-label=Leaderboard] [data-label=Rank]").all_inner_texts()
    assert ranks == ["–".join(map(str, dict.fromkeys(e.ranks))) for e in compared.evaluations]
    cells = page.locator(".matrix td:has(a)").evaluate_all(
        """cells => cells.map(cell => [cell.parentNode.querySelector(".named").title,
            cell.dataset.label, cell.querySelector("a > *").innerText,
            cell.matches(":has(strong)")])"""
    )
    gaps = [(pair, pair.differences["Average"]) for pair in compared.pairs]
    assert cells == [[pair.a, pair.b, f"{gap.mean:.1f}", gap.distinct] for pair, gap in gaps]


def test_many_evaluations_get_a_row_each_and_no_colours_to_mix_up(visit, many):
    page = visit(many)
    expect(page.locator(".keyed")).to_have_count(0)
    rows = page.locator("[aria-label='Distribution of scores'] tbody tr")
    expect(rows.locator("th")).to_have_text([f"acme-…checkpoint-{step}" for step in STEPS])
    assert sum(map(int, rows.first.locator(".shade").all_inner_texts())) == 100
    page.locator("#pick").select_option(many.ids[-1])
    key = """Chart.getChart(document.querySelector(".charts canvas"))"""
    page.wait_for_function(f"() => {key}.data.datasets[0].data.length === 12")
    texts = page.evaluate(f"{key}.legend.legendItems.map(item => item.text)")
    assert texts == [f"acme-…checkpoint-{STEPS[-1]}", "The others"]


def test_a_numeric_tag_is_a_charts_axis(visit, many):
    entrants = {e.id: e for e in api.compare(*many.ids[1:], db=many.db).evaluations}
    scores = [entrants[each].scores["Character Fidelity"] for each in many.ids[1:]]
    page = visit(many, "?measure=Character+Fidelity")
    points = "Chart.getChart(document.querySelector('canvas')).data.datasets[0].data"
    assert page.evaluate(points) == [{"x": x, "y": y} for x, y in zip(STEPS, scores, strict=True)]
    expect(page.locator("#axis option")).to_have_text(["step", "loss"])
    page.locator("#axis").select_option("loss")
    expect(page.locator("h2").first).to_have_text("Scores by loss")
    assert [point["y"] for point in page.evaluate(points)] == scores[::-1]


def test_long_names_differ_in_sentences_menus_and_banners(visit, many):
    page = visit(many)
    expect(page.locator(".caveats")).to_contain_text(f"acme-…checkpoint-{STEPS[-1]} has 12")
    go(page, "why")
    expect(page.locator(".verdict").first).to_contain_text("acme-…checkpoint-")
    assert CHECKPOINT.format("") not in page.locator("main").inner_text()
    go(page, "sessions")
    options = page.locator("#filter-evaluation option").all_text_contents()
    assert options[2:] == [f"acme-…checkpoint-{step}" for step in STEPS]
    expect(page.locator(".notice")).to_contain_text("Simulated: all 9 evaluations.")
    go(page, f"evaluation/{many.ids[1]}")
    expect(page.locator("h1 bdi")).to_have_text(CHECKPOINT.format(STEPS[0]))


def test_caveats_stand_beside_the_verdict_and_are_said_once(visit, pair, many):
    page = visit(pair)
    expect(page.locator(".verdict + .caveats")).to_contain_text("Each evaluation is simulated.")
    page.get_by_text("not an official ranking").click()
    expect(page.locator("details[open]")).to_contain_text("scores as it does in the CoSER paper")
    assert not re.search("C31|anchorPending", page.locator("main").inner_text())
    caveats = visit(many).locator(".caveats li")
    expect(caveats.first).to_have_text("unjudged has no scored session to compare.")
    expect(caveats.filter(has_text="is simulated")).to_have_count(1)


def test_a_verdict_that_is_missing_or_stricter_than_the_commands_says_why(visit, unlike, many):
    main = visit(unlike).locator("main")
    expect(main.locator(".caveats li").first).to_contain_text("elsewhere is left out")
    expect(main.locator("[aria-label=Leaderboard] tbody tr")).to_have_count(3)
    expect(main).to_contain_text("There are no ranks. No verdict: it takes 10 shared scenes, not 2")
    expect(main).not_to_contain_text("0 pairs")
    expect(visit(many, "why").locator(".verdict + .caveats")).to_contain_text("for the 28 pairs")


def test_a_rejudge_that_the_store_holds_is_not_asked_for_again(visit, tmp_path):
    db, other = tmp_path / "gca.db", {"judge": "simulated-second", "simulate": True}
    runs = simulate(name="old", rounds=2), simulate(name="new", actor="novice", rounds=2, **other)
    api.rejudge("old", **other)
    instead = api.compare("old", "new", db=db).compare_instead
    expect(visit(write_report(db, *runs)).locator(".caveats .command")).to_have_text(instead)


def test_no_labels_of_an_axis_touch_at_any_width(visit, pair, many):
    places = """[...document.querySelectorAll(".axis")].map(axis => [...axis.children]
        .map(tick => tick.getBoundingClientRect()).filter(box => box.width)
        .map(box => [box.left, box.right]))"""
    for report in (pair, many):
        page = visit(report)
        for width in (PHONE, 620, 920, 1110):
            page.set_viewport_size({"width": width, "height": 800})
            spaces = [b[0] - a[1] for axis in page.evaluate(places) for a, b in pairwise(axis)]
            assert min(spaces, default=4) >= 4, width
        assert spaces


def test_no_score_of_a_take_is_broken_or_leaves_its_box(visit, pair):
    page = visit(pair, "takes")
    scores = page.locator(".strip dd")
    scores.evaluate_all("all => all.forEach(score => score.textContent = '106.00')")
    fits = """all => all.every(score => {
        const [own, box] = [score, score.closest(".strip")].map(e => e.getBoundingClientRect());
        return own.height < 40 && own.right < box.right;
    })"""
    for width in (PHONE, 620, 920, 1110):
        page.set_viewport_size({"width": width, "height": 800})
        assert scores.evaluate_all(fits), width


def test_on_paper_dots_and_keys_need_no_background_and_charts_are_light(visit, pair):
    page = visit(pair, fresh=True, color_scheme="dark")
    dark = page.evaluate(COLOURS)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert set(dark).isdisjoint(page.evaluate(COLOURS))
    holes = "dots => [...new Set(dots.map(dot => dot.clientWidth > 0))]"
    assert page.locator(".dot:not(.hollow)").evaluate_all(holes) == [False]
    assert page.locator(".dot.hollow").evaluate_all(holes) == [True]
    key = page.locator(".legend .keyed").first
    assert key.evaluate("key => getComputedStyle(key, '::before').borderTopWidth") == "4px"
    go(page, "sessions?book=Dracula")
    expect(page.locator("#filter-book")).to_be_visible()  # It says which sessions these are.


def test_a_score_is_filtered_as_it_is_shown(visit, written):
    assert sql("SELECT 1 FROM scores WHERE score = 46.99999999999999", db=written.db)
    page = visit(written, "sessions?measure=Anthropomorphism&min=47&max=47")
    expect(page.locator("tbody td[data-label=Anthropomorphism]")).to_have_text(["47.0"])


def test_a_search_finds_and_marks_words_however_they_are_typed(visit, written):
    page = visit(written)
    for typed, marked in (("IT'S (", "It’s"), ("做什么?", "做什么？")):
        go(page, f"sessions?q={typed}")
        expect(page.locator(".excerpt mark").first).to_have_text(marked)
        page.locator("tbody a").first.click()
        expect(page.locator(".play mark").first).to_have_text(marked)


def test_a_line_keeps_its_layout_and_hides_what_the_judge_does_not_read(visit, written):
    page = visit(written, f"session/{written.ids[0]}/1")
    first, second = page.locator(".play li > p").all()[:2]
    expect(first.locator(".thought")).to_have_text(["<role_think>Hush.</role_think>", "[Now.]"])
    page.get_by_label("Show thoughts").uncheck()
    assert first.inner_text() == VERSE
    assert second.inner_text() == "The carriage will not wait for us."


def test_chinese_is_marked_as_chinese_and_not_slanted(visit, written):
    page = visit(written, f"session/{written.ids[0]}/2")
    line = page.locator(".play li > p").first
    expect(line).to_have_text(CHINESE)
    for element in (line, page.locator(".scenario"), page.locator("cite")):
        expect(element).to_have_attribute("lang", "zh")
    expect(line.locator(".action")).to_have_css("font-synthesis-style", "none")
    go(page, f"session/{written.ids[0]}/1")
    expect(page.locator("main [lang]")).to_have_count(0)
    expect(page.locator(".scenario")).to_have_css("font-synthesis-style", "none")  # It may quote.


def test_a_flaw_keeps_its_lines_and_its_direction(visit, written):
    page = visit(written, f"session/{written.ids[0]}/1")
    flaw = page.locator(".flaws p", has_text=ARABIC[:6])
    assert flaw.inner_text() == ARABIC
    expect(flaw).to_have_css("direction", "rtl")
    go(page, f"sessions?q={ARABIC[3:6]}")
    expect(page.locator(".excerpt")).to_have_css("direction", "rtl")


def test_overlap_is_said_to_be_by_character_where_it_is(visit, written):
    page = visit(written)
    main = page.locator("main")
    expect(main).to_contain_text("by character in the Chinese sessions (1 of 2).")
    go(page, f"session/{written.ids[0]}/2")
    expect(main).to_contain_text(re.compile(r"ROUGE-L [\d.]+, by character for Chinese"))
    go(page, f"session/{written.ids[0]}/1")
    expect(main).not_to_contain_text("by character")


def test_where_the_judge_is_not_told_who_speaks_a_name_that_it_read_stays(visit, unlike):
    page = visit(unlike, f"session/{unlike.ids[2]}/1")
    expect(page.locator(".notice", has_text="Unnamed lines")).to_contain_text(
        "newest. Under coser-624efc5 the judge is not told who speaks"
    )
    expect(page.locator(".play p").first).to_have_text("Mrs. Bennet: Well?")


def test_why_shows_the_parts_of_a_gap_as_explain_gives_them(visit, many):
    best, *_, second_worst, worst = api.compare(*many.ids[1:], db=many.db).evaluations
    found = api.explain(best.id, worst.id, db=many.db)
    page = visit(many)
    page.locator(".matrix tbody tr").first.locator("a").last.click()
    expect(page.locator(".verdict").first.get_by_title(worst.name, exact=True)).to_be_visible()
    amounts = [*(row for d in found.dimensions for row in (d, *d.parts)), found.average]
    expect(page.locator(".points tbody th")).to_contain_text([row.name for row in amounts])
    gaps = page.locator(".points [data-label=Gap]").all_inner_texts()
    assert [float(gap.replace("−", "-")) for gap in gaps] == [row.gap.rounded for row in amounts]
    expect(page.locator(".examples > li")).to_contain_text([each.text for each in found.examples])

    assert len(many.data["explanations"]) == len(STEPS) - 1
    page.locator("#why-0").select_option(second_worst.id)
    command = f"gca explain {second_worst.id} {worst.id} --db '{many.db}'"
    expect(page.locator(".command")).to_have_text(command)


def test_a_flaw_leads_to_the_line_that_it_quotes(visit, written):
    page = visit(written, "why", width=PHONE)
    example = page.locator(".examples > li", has_text="is flat.")
    expect(example.locator(".quoted p")).to_have_text("The carriage will not wait for us.")
    example.get_by_role("link", name="line 2").click()
    expect(page.locator(".pointed p")).to_have_text("The carriage will not wait for us.")
    expect(page.locator(".pointed")).to_be_in_viewport()


def test_the_keyboard_alone_finds_and_reads_sessions(visit, pair):
    page = visit(pair, fresh=True)
    press = page.keyboard.press
    for key in (*["Tab"] * 5, "Enter"):
        press(key)
    expect(page.locator("h1")).to_have_text("Sessions")
    expect(page.locator("main")).to_be_focused()
    press("/")
    page.keyboard.type("dracula")
    expect(page.locator("main tbody tr")).to_have_count(5)
    expect(page.get_by_label("Search")).to_have_value("dracula")
    page.locator("#sort-incidents").press("Enter")
    expect(page.locator("[aria-sort=ascending] a")).to_be_focused()
    press("Tab")
    press("Enter")
    for key, place in (("j", "1 of 5"), ("k", "2 of 5"), ("k", "1 of 5")):
        expect(page.locator("main nav")).to_contain_text(place)
        press(key)


def test_a_chart_names_what_is_pointed_at_and_opens_its_session(visit, pair):
    page = visit(pair, f"evaluation/{pair.ids[1]}")

    def tooltip(canvas):
        mark = "c => Chart.getChart(c).getDatasetMeta(0).data.at(-1).getCenterPoint()"
        canvas.hover(position=canvas.evaluate(mark))
        lines = "c => Chart.getChart(c).tooltip.body?.[0].lines[0]"
        return page.wait_for_function(lines, arg=canvas.element_handle()).json_value()

    _, flaws, lengths = page.locator("canvas").all()
    assert re.fullmatch(r"simulated-novice: \d+ sessions?", tooltip(flaws))
    average = tooltip(lengths).rpartition(": ")[2]
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".strip dd").first).to_have_text(average)


def test_the_charts_follow_the_theme_which_outlasts_a_reload(visit, pair):
    page = visit(pair, fresh=True, color_scheme="dark")
    dark = page.evaluate(COLOURS)
    page.get_by_role("button", name="Dark theme", pressed=True).click()
    light = page.evaluate(COLOURS)
    assert set(dark).isdisjoint(light)
    page.reload()
    assert page.evaluate(COLOURS) == light


def test_without_scripts_the_scores_can_still_be_read(browser, pair):
    with browser.new_page(offline=True, java_script_enabled=False) as page:
        page.goto(pair.file.as_uri())
        text = page.locator("body").inner_text()
    assert "Simulated" in text
    assert f"{pair.results[0].scores['Average']:.2f}" in text


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_hostile_text_neither_runs_nor_widens_any_view(visit, hostile, width):
    page = visit(hostile, width=width)
    # On a phone, a board of figures scrolls in its own box.
    boxes = "html, .scroll:not(:has(.board))" if width == PHONE else "html, .scroll"
    too_wide = """boxes => [...document.querySelectorAll(boxes)]
        .filter(box => box.scrollWidth > box.clientWidth + 1)
        .map(box => box.textContent.slice(0, 60))"""
    for route in every_route(hostile):
        go(page, route)
        expect(page.locator("main")).to_contain_text(MARKUP[:40])
        assert page.evaluate(too_wide, boxes) == [], route
        assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]


def test_hostile_text_appears_as_it_was_written(visit, hostile):
    page = visit(hostile, f"evaluation/{hostile.ids[0]}")
    expect(page.locator("h1 bdi")).to_have_text(HOSTILE)
    go(page, f"session/{hostile.ids[1]}/1")
    for place in ("h1", ".scenario", ".play >> nth=0", ".play >> nth=1", ".flaws >> nth=1"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    first, second, third = page.locator(".play li").all()[:3]
    assert first.locator(".thought").all_inner_texts() == ["[a [nested]"]
    assert first.locator(".action").all_inner_texts() == ["(bows)"]
    assert second.locator("p").text_content() == BRACKETS
    expect(third).to_contain_text("Too long for its thoughts and actions to be marked")


def test_an_imported_evaluation_has_an_unknown_cost(visit, hostile):
    page = visit(hostile, f"evaluation/{hostile.ids[1]}")
    expect(page.locator("dt:text-is('Cost') + dd")).to_have_text("unknown")


def test_evaluations_without_scores_say_so_on_every_view(visit, unfinished):
    page = visit(unfinished, width=PHONE)
    main = page.locator("main")
    expect(main).to_contain_text("No comparison.Each evaluation has no scored session")
    for route in every_route(unfinished):
        go(page, route)
        expect(page.locator(".notice")).to_contain_text(["Simulated", "Partial: unstarted, broken"])
        assert not re.search("NaN|undefined|null|false|Infinity", main.inner_text()), route
    for found, status in zip(unfinished.results, ("unjudged", "pending", "failed"), strict=True):
        go(page, f"evaluation/{found.id}")
        expect(main).to_contain_text("No scores")
        main.get_by_role("link", name=f"{found.sessions.total} {status}").first.click()
        expect(main.locator("tbody tr")).to_have_count(found.sessions.total)
        main.locator("tbody a").first.click()
        expect(main).to_contain_text(f"This session is {status}, so it has no score.")


def test_equal_failures_are_told_once(visit, provider, tmp_path):
    found = provider(lambda _: error(500)).run(limit=2, backoff=1e-6, keep_going=True)
    page = visit(write_report(tmp_path / "gca.db", found))
    told = page.locator("dt:text-is('Failures') + dd li")
    expect(told).to_have_text([f"Sessions 1, 2: {found.failures[0].reason}"])


def test_a_log_that_does_not_replay_fails_the_command_and_is_told_on_every_view(visit, tmp_path):
    found = simulate(rounds=2)
    tamper("DELETE FROM events WHERE originator_version = 3 AND originator_id LIKE '%/1'")
    api.rebuild()
    result = gca("report", "-o", "out.html")
    assert (result.exit_code, "does not replay" in result.output) == (1, True)
    page = visit(Report(tmp_path / "out.html", None, [found]))
    expect(page.locator("main")).to_contain_text("did not match when this page was made")
    go(page, f"session/{found.id}/1")
    expect(page.locator(".notice.bad")).to_contain_text("Replay did not match")
    expect(page.locator("main")).to_contain_text("is damaged, so its calls cannot be shown")
