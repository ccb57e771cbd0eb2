"""The pages as a reader uses them: in Chromium, from file://."""

import json

import pytest

from browser_support import overflows, printed
from cervipath import evaluate, grade_cohort
from cervipath.domain.assessment import Grade, Reason
from cervipath.reports.grades.cohort import write_cohort, write_worklist
from cervipath.reports.grades.slide_folder import write_report
from cervipath.reports.grades.summary import SummaryRow
from cervipath.results.folder_names import folder_name
from cohort_support import slide
from report_support import listed

REPORT = f"{folder_name('1_a.png')}/report.html"
SIGNED = {"reviewer": "Dr Ünal", "time": "2026-03-01T09:30:00+01:00"}


def names(page):
    return page.locator(".list:not([hidden]) td:first-child").all_inner_texts()


def press(page, text):
    page.locator("button:visible", has_text=text).first.click()


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for name, grade in {"1_a": "HSIL", "1_b": "No SIL", "2_a": "LSIL", "3_a": "No SIL"}.items():
        slide(folder / f"in/{name}.png", grade)
    grade_cohort(folder / "in", None, folder / "out", case_pattern="^(.)_", workers=1)
    return folder / "out"


@pytest.fixture
def long_list(tmp_path):
    rows = [SummaryRow("broken", error="It is cut short.", case="007")]
    for n in range(5000):
        grade = Grade.HSIL if n % 2000 == 29 else Grade.NO_SIL
        made = {"classifier": "c", "classifier_sha256": "", "case": f"c{n // 4}", "folder": str(n)}
        rows.append(SummaryRow(f"lamé {n}", grade, n / 10000, 0, None, 0, 0, 0, 1, **made))
    write_worklist(tmp_path, listed(rows))
    return (tmp_path / "index.html").as_uri()


def test_a_long_worklist_sorts_filters_and_pages(page, long_list):
    page.goto(long_list)
    assert names(page)[0] == "c1007"
    press(page, "Slides (")
    assert names(page)[:3] == ["lamé 4029", "lamé 2029", "lamé 29"] and len(names(page)) == 200
    press(page, "Score")
    assert names(page)[:2] == ["lamé 4999", "lamé 4998"]
    press(page, "Not graded")
    assert names(page) == ["broken"]
    press(page, "Not graded")
    page.fill("#search", "LAME 29 hsil")
    assert names(page) == ["lamé 4029", "lamé 2029", "lamé 29"]
    page.fill("#search", "lamé 4")
    press(page, "Show all")
    assert page.evaluate("document.activeElement.textContent") == names(page)[200]


def test_back_returns_to_the_same_list_and_link(page, cohort):
    page.goto((cohort / "index.html").as_uri())
    press(page, "Slides (")
    page.fill("#search", "_a")
    page.click(".list:not([hidden]) a:text('2_a.png')")
    assert page.inner_text("h1") == "2_a.png"
    page.go_back()
    assert page.input_value("#search") == "_a" and names(page) == ["1_a.png", "2_a.png", "3_a.png"]
    assert page.evaluate("document.activeElement.textContent") == "2_a.png"


def test_a_report_links_to_the_next_slide_its_case_and_the_worklist(page, cohort):
    page.goto((cohort / REPORT).as_uri())
    for name in "1_b.png", "2_a.png":
        page.click("a[rel=next]")
        page.wait_for_selector(f"h1:text('{name}')")
    page.click("nav a:text('Case 2')")
    assert page.inner_text("h1") == "Case 2"
    page.click("nav a")
    assert page.inner_text("h1") == "4 slides"


def test_keys_step_through_findings_enlarge_them_and_flick_the_overlay(page, write):
    page.goto(
        (write(reasons=[Reason.ABOVE_LOWER_THIRD, Reason.PATCHY, Reason.DETACHED]) / "report.html").as_uri()
    )
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert "Finding 2" in page.inner_text("#caption") and "µm" in page.inner_text("#stage .scale")
    page.keyboard.press("ArrowRight")
    assert "Finding 3" in page.inner_text("#caption")
    shown = page.locator("#stage").screenshot()
    page.keyboard.press("o")
    assert page.locator("#stage").screenshot() != shown
    page.keyboard.press("o")
    assert page.locator("#stage").screenshot() == shown
    page.keyboard.press("Escape")
    page.wait_for_selector("#finding-3:focus")
    targets = page.eval_on_selector_all("a[href^='#']", "all => all.map(a => a.getAttribute('href'))")
    assert {"#pin-1", "#row-2", "#finding-3"} <= set(targets)
    assert all(page.locator(target).count() == 1 for target in set(targets))


def test_the_cases_tab_marks_a_slide_by_its_diagnosis(page, write, tmp_path):
    folder = write("missed", ())
    decision = {"diagnosis": "HSIL (CIN2)", "automatic_grade": "No SIL", "comment": "", **SIGNED}
    (folder / "review.json").write_text(json.dumps({"format_version": 2, "decisions": [decision]}))
    (folder / "case.txt").write_text("7")
    write_report(folder)
    write_cohort(tmp_path)
    page.goto((tmp_path / "index.html").as_uri())
    assert page.get_attribute("a.slide", "data-grade") == "HSIL" and "CIN2" in page.inner_text("a.slide")


def test_nothing_is_cut_on_a_tablet_and_an_evaluation_is_linked(page, cohort, tmp_path):
    (tmp_path / "t.csv").write_text("slide,diagnosis\n1_a,HSIL\n1_b,normal\n2_a,LSIL\n3_a,normal")
    evaluate(cohort, tmp_path / "t.csv")
    page.set_viewport_size({"width": 768, "height": 1024})
    for file in (REPORT, next(cohort.glob("case-reports/1-*")), "index.html"):
        page.goto((cohort / file).as_uri())
        assert not overflows(page), file
    page.click("text=Evaluation against diagnoses")
    assert not overflows(page)
    page.set_viewport_size({"width": 912, "height": 1024})
    assert page.eval_on_selector("#confusion", "table => table.offsetWidth <= table.parentNode.offsetWidth")
    assert page.locator(".threshold").count() and printed(page)[0][0].count("Total") == 2
    assert all(
        words in page.inner_text("body") for words in ("Sensitivity", "1 of 1", "Specificity", "3 of 3")
    )


def test_in_print_no_flagged_finding_is_folded_away(page, write):
    page.goto((write(reasons=[Reason.PATCHY] * 30) / "report.html").as_uri())
    page.emulate_media(media="print")
    assert all(page.is_visible(f"#row-{number}") for number in range(1, 31))
    assert "counter(page)" in page.content()


def test_the_viewer_moves_by_key_and_touch_keeps_its_focus_and_closes_on_back(page, write):
    page.goto((write(reasons=[Reason.ABOVE_LOWER_THIRD, Reason.PATCHY]) / "report.html").as_uri())
    page.locator(".enlarge").first.click()
    assert "Base" in page.inner_text("#viewer .legend") and "R2" in page.text_content("#stage")
    page.click("#viewer [data-step='1']")
    assert page.evaluate("document.activeElement.dataset.step") == "1"

    def view():
        return list(map(float, page.get_attribute("#stage > svg", "viewBox").split()))

    before = view()
    page.keyboard.press("Shift+ArrowRight")
    assert view()[0] > before[0] and view()[1:] == before[1:]
    for kind, finger, x in ("down", 1, 300), ("down", 2, 400), ("move", 2, 500):
        page.dispatch_event(
            "#stage", f"pointer{kind}", {"pointerId": finger + 5, "clientX": x, "clientY": 300}
        )
    assert view()[2] == pytest.approx(before[2] / 2)
    page.go_back()
    page.wait_for_selector("#finding-2:focus")


def test_a_report_in_a_new_tab_keeps_the_readers_order(browser, cohort):
    with browser.new_context() as tabs:
        first, second = tabs.new_page(), tabs.new_page()
        first.goto((cohort / "index.html").as_uri())
        press(first, "Slides (")
        first.fill("#search", "_a")
        second.goto((cohort / REPORT).as_uri())
        for name in "2_a.png", "3_a.png":
            second.click("a[rel=next]")
            second.wait_for_selector(f"h1:text('{name}')")


def test_every_printed_page_of_a_worklist_has_its_headings(page, tmp_path):
    write_worklist(tmp_path, listed([SummaryRow(f"s{n}", error="It is cut short.") for n in range(150)]))
    page.goto((tmp_path / "index.html").as_uri())
    sheets = [each for each in printed(page)[0] if "cut short" in each]
    assert len(sheets) > 1 and all("Score" in each for each in sheets)
