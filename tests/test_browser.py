"""The pages, as a user works with them in Chromium. Their clips are made up, so that no workflow has to run."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from browser import chromium, visit  # noqa: F401
from helpers import decode
from playwright.sync_api import expect

from mer_cache import FeatureRows, Row, write_bundle
from mer_prep.face.template import TEMPLATE
from mer_prep.pipeline.links import link_pages
from mer_prep.pipeline.publishing import is_published, publish
from mer_prep.report.pictures import flow_picture, picture
from mer_prep.report.recordings import write_report
from mer_prep.spotting.results.stored import Found, writing
from mer_train.cli import main as mer_train

CLASSES = {"happiness": "6+12", "surprise": "1+2", "disgust": "R4B"}
# Each name after the first would get the same address from a careless escape.
ODD = ["a b", "a%20b", "a+b", "a~20b", "#1?", "100%", '"it\'s" <b>', "王 é"]
CLIPS = [
    {"dataset": "d", "subject": f"s0{subject}", "clip": f"{label[0]}{take}", "label": label, "aus": aus}
    for subject in (1, 2, 3)
    for label, aus in CLASSES.items()
    for take in (1, 2, 3)
] + [{"dataset": "d", "subject": "s04", "clip": name, "label": None, "aus": None} for name in ODD]
NAMES = ["{dataset}/{subject}/{clip}".format(**clip) for clip in CLIPS]
BLINKS, MISTAKE = ["d/s01/h1", "d/s03/s2"], "d/s02/d2"
BLINK = ["blink", 2, {"frame": 9, "likeness": 0.3}]
DARK, LIGHT = 40, 200  # every onset, and every apex
BUNDLE, EXPERIMENT, EVENTS = "reports/bundles/b.html", "reports/experiments/e.html", "report.html"
RECORDING = "my talk #1"


def tiles():
    """In the flow, the eyelids move by 5.7 px and the skin by 0.3 px."""
    landmarks, flow = TEMPLATE * 100 + [128, 70], np.full((256, 256, 2), (0.3, 0), np.float32)
    x, y = landmarks[37].astype(int)
    flow[y : y + 3, x : x + 8] = 0, 5.7
    onset, apex = (picture(np.full((256, 256), grey, np.uint8)) for grey in (DARK, LIGHT))
    return {"onset": onset, "apex": apex | {"before": ""}, "flow": flow_picture(flow, landmarks)}


def publish_page(kind, name, version="1"):
    """As a job does it. The previews are given as their entries."""
    shown = tiles()
    arguments = {"checks": {n: shown | {"findings": [BLINK] * (n in BLINKS)} for n in NAMES}, "version": version}
    if kind == "bundle":
        arguments |= {"bundle": "results/b", "tiles": {"flow": dict.fromkeys(NAMES, shown["flow"])}}
    else:
        arguments |= {"bundle": "b", "experiment": "results/e"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(f"mer_prep.report.{kind}.read_previews", dict)
        function = f"mer_prep.report.{kind}:write_{kind}_report"
        publish(Path(f"results/reports/{kind}s/{name}.html"), version, function, arguments, {})
    link_pages()


def write_events(folder):
    events = [
        {"onset": 10 * n, "offset": 10 * n + 4, "onset_s": n, "offset_s": n + 0.4, "score": 1, "unread": None}
        | {"type": "micro" if n % 2 else "macro", "aus": str(unit), "units": [(unit, 0.9)], "motion": []}
        for n, unit in enumerate([1, 12, 12, 4, 4, 4])
    ]
    found = Found(None, 70, 7.0, events)
    with writing(folder / "found") as write:
        for _ in events:
            write("pictures", tiles())
        write("found", found)
    write_report([({"name": RECORDING, "file": folder / "found"}, found)], folder)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages") / "results"
    folder.mkdir()
    labels = ["surprise" if name == MISTAKE else clip["label"] for name, clip in zip(NAMES, CLIPS, strict=True)]
    values = np.array([[label == each for each in CLASSES] for label in labels], np.float32)
    recipe = [{"feature": "x", "stage": "mine", "settings": {}}]
    write_bundle(folder / "b", CLIPS, {"x": FeatureRows(map(Row, NAMES, values), recipe=recipe)})
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder.parent)
        mer_train(["loso", "results/b", "--method=svm", "--feature=x", "--workers=1", "--out=results/e"])
        publish_page("bundle", "b")
        publish_page("experiment", "e")
    write_events(folder)
    return folder


@pytest.fixture
def copied(results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(results, tmp_path / "results"))


@pytest.fixture
def show(visit, results):  # noqa: F811
    return lambda name, *address, **options: visit(results / name, *address, **options)


def shown(page):
    return page.locator("article:visible h3").all_text_contents()


def choices(page, menu):
    return page.get_by_label(menu, exact=True).locator("option").all_text_contents()


def assert_just_below_the_bar(card):
    """Once the cards around it have been drawn."""
    gap = "card => card.getBoundingClientRect().top - document.forms[0].getBoundingClientRect().bottom"
    card.page.evaluate("async () => { for (let n = 0; n < 15; n++) await new Promise(requestAnimationFrame) }")
    assert 0 <= card.evaluate(gap) < 20
    expect(card.locator("h3")).to_be_in_viewport()


def face_in(image):
    """Which face the screen shows, by its pixels."""
    grey = np.median(decode(image.screenshot()))
    return {DARK: "onset", LIGHT: "apex"}[round(grey, -1)]


def states(image, count=3):
    """The label on the picture at each step of the flick."""
    labels = []
    for _ in range(count):
        labels.append(image.evaluate("image => getComputedStyle(image, '::after').content").strip('"'))
        image.page.evaluate("intervals.forEach((step) => step())")
    return labels


def stop_time(page):
    """The page's intervals then run only when `states` calls them."""
    page.evaluate("""() => {
        let last = 0;
        window.intervals = new Map();
        window.setInterval = (step) => intervals.set(++last, step) && last;
        window.clearInterval = (id) => intervals.delete(id);
    }""")


def test_every_name_has_its_own_address(show):
    page = show(BUNDLE)
    for name in NAMES[-len(ODD) :]:
        page.get_by_role("link", name=name, exact=True).dispatch_event("click")
        assert page.locator("article:target h3").text_content() == name
    assert unquote(page.url).endswith("#d/s04/王+é")
    again = show(BUNDLE, page.url.partition("#")[2])
    assert again.locator("article:target h3").text_content() == NAMES[-1]
    expect(again.locator("article:target")).to_be_in_viewport()
    again.evaluate("location.hash = 'd/s09/gone%'")
    expect(again.get_by_text("nothing at the address #d/s09/gone%.")).to_be_in_viewport()


@pytest.mark.parametrize("phone", [False, True])
def test_a_mistake_leads_to_its_card_and_the_card_to_its_prediction(show, phone):
    page = show(EXPERIMENT, phone=phone)
    page.locator("section", has_text="Mistakes").get_by_role("link").click()
    card = page.locator("article:target")
    expect(card.locator("h3")).to_have_text(MISTAKE)
    assert_just_below_the_bar(card)
    expect(card).to_have_css("outline-style", "solid")
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    card.get_by_text("Predictions").click()
    card.get_by_role("link", name="e", exact=True).click()
    expect(page.locator("tr:target td")).to_contain_text(["disgust", "surprise"])
    expect(page.locator("tr:target")).to_be_in_viewport()


@pytest.mark.parametrize(("address", "words"), [("d/s03/h3", "happiness"), ("d/s04/a+b", "not tested")])
def test_a_clip_that_is_no_mistake_has_a_row_too(show, address, words):
    row = show(EXPERIMENT, address).locator("tr:target")
    expect(row).to_contain_text(words)
    expect(row).to_be_in_viewport()


def test_a_link_shows_a_card_that_a_filter_hides(show):
    page = show(EVENTS)
    for _ in range(2):  # the second time, the address does not change
        page.get_by_label("Type").select_option("micro")
        page.locator(".timeline a").nth(2).click()
        card = page.locator("article:target")
        expect(card.locator("h3")).to_have_text(f"{RECORDING}_20-24")
        assert_just_below_the_bar(card)
    page.get_by_role("link", name=RECORDING, exact=True).click()
    expect(page.locator("section:target h2")).to_have_text(RECORDING)


def test_only_pages_of_the_same_bundle_that_exist_are_linked(visit, copied):  # noqa: F811
    def links(name):
        return visit(copied / name).locator("a[href^='..']").all_text_contents()

    publish_page("experiment", "grid--c-1")
    assert links(BUNDLE) == ["e", "grid--c-1"]
    assert is_published(Path("results", BUNDLE), "1")
    publish_page("bundle", "b", version="2")
    publish_page("experiment", "grid--c-1", version="2")
    assert links(BUNDLE) == ["grid--c-1"]
    assert links(EXPERIMENT) == []
    expect(visit(copied / EXPERIMENT).get_by_text("the bundle has changed")).to_be_visible()


def test_links_neither_replace_an_edited_page_nor_hinder_a_run_without_receipts(copied):
    before = (copied / BUNDLE).read_bytes()
    shutil.rmtree(copied / ".state")
    publish_page("bundle", "b")
    (copied / BUNDLE).write_bytes(edited := before + b"My notes")
    publish_page("experiment", "new")
    assert (copied / BUNDLE).read_bytes() == edited


@pytest.mark.parametrize("name", [BUNDLE, EXPERIMENT])
def test_a_page_that_was_sent_alone_offers_no_dead_link(visit, results, tmp_path, name):  # noqa: F811
    assert 'href="../' in (results / name).read_text("utf-8")
    page = visit(Path(shutil.copy(results / name, tmp_path)))
    expect(page.locator("a[href^='..'], .predictions:visible, #unlinked:visible")).to_have_count(0)


@pytest.mark.parametrize("name", [BUNDLE, EVENTS])
def test_the_flick_works_from_the_keyboard(show, name):
    page = show(name)
    stop_time(page)
    image, spoken = page.locator("article .picture").nth(1), page.locator("body > [role=status]")
    page.locator("article .picture").first.focus()
    page.keyboard.press("Tab")
    assert states(image) == ["onset", "apex", "onset"]
    assert spoken.text_content() == "Flicking between onset and apex"
    for key, face in (("ArrowLeft", "onset"), ("ArrowRight", "apex")):
        page.keyboard.press(key)
        assert (states(image), face_in(image), spoken.text_content()) == ([face] * 3, face, f"Showing {face}")

    page.keyboard.press("Enter")
    large = page.locator("dialog:modal .picture")
    assert large.bounding_box()["width"] > 2.5 * image.bounding_box()["width"]
    assert large.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 256
    assert states(large) == ["onset", "apex", "onset"]
    page.keyboard.press("ArrowLeft")
    assert (face_in(large), page.locator("dialog [role=status]").text_content()) == ("onset", "Showing onset")
    expect(page.get_by_role("button", pressed=True)).to_have_text("Onset")
    page.keyboard.press("Escape")
    expect(image).to_be_focused()
    page.keyboard.press("Tab")
    assert (states(image), face_in(image)) == (["none"] * 3, "apex")


def test_nothing_flicks_by_itself_with_reduced_motion(show):
    page = show(BUNDLE, reduced_motion="reduce")
    stop_time(page)
    image, large = page.locator("article .picture").nth(1), page.locator("dialog .picture")
    image.hover()
    assert states(image) == ["onset"] * 3
    image.click()
    assert states(large) == ["apex"] * 3
    page.get_by_role("button", name="Flick").click()
    assert states(large) == ["onset", "apex", "onset"]


def test_the_flick_works_by_touch(show):
    page = show(BUNDLE, phone=True)
    page.locator("article .picture").nth(1).tap()
    large = page.locator("dialog .picture")
    expect(page.locator("dialog")).to_be_in_viewport(ratio=1)
    for face in ("apex", "onset"):  # in real time
        page.wait_for_function(f"() => document.querySelector('dialog [data-showing={face}]')")
    page.get_by_role("button", name="Onset", exact=True).tap()
    assert face_in(large) == "onset"
    large.tap()
    assert face_in(large) == "apex"
    page.get_by_role("button", name="Close").tap()
    expect(large).to_be_hidden()


def test_a_card_explains_its_numbers_and_a_flow_keeps_its_arrows(show):
    card = show(BUNDLE).locator("article").first
    expect(card.locator(".finding")).to_contain_text("correlation of 0.30, where 1 means no change")
    flow = card.locator("figure").nth(2)
    expect(flow).to_have_text("flow largest motion 5.7 px full colour at 0.5 px")
    before = decode(flow.locator(".picture").screenshot())
    flow.locator(".picture").hover()
    assert (before.max(axis=2) < 160).sum() > 100  # the arrows, since a flow's colours are bright
    np.testing.assert_array_equal(decode(flow.locator(".picture").screenshot()), before)


def test_the_search_finds_names_classes_findings_and_units(show):
    page = show(BUNDLE)
    for words, found in {
        "blink": BLINKS,
        "s03 Surprise": ["d/s03/s2", "d/s03/s1", "d/s03/s3"],
        "s02 au1": ["d/s02/s1", "d/s02/s2", "d/s02/s3"],
        "AU 12 blink": ["d/s01/h1"],
        "AU4 s01/d3": ["d/s01/d3"],
        "王": NAMES[-1:],
        "frame": [],
    }.items():
        page.get_by_role("searchbox").fill(words)
        assert shown(page) == found
        assert page.get_by_text("No clip matches").is_visible() == (not found)
    page = show(EVENTS)
    page.get_by_role("searchbox").fill("micro brow")
    assert shown(page) == [f"{RECORDING}_30-34", f"{RECORDING}_50-54"]


def test_the_counts_follow_the_other_filters_until_they_are_cleared(show):
    page = show(BUNDLE)
    page.get_by_label("Finding").select_option("Blink")
    assert choices(page, "Class") == ["All classes (2)", "disgust (0)", "happiness (1)", "no label (0)", "surprise (1)"]
    page.get_by_label("Class").select_option("surprise")
    page.get_by_role("searchbox").fill("s03")
    assert choices(page, "Finding") == ["Any finding or none (3)", "Blink (1)"]
    assert (shown(page), page.locator("output").text_content()) == (["d/s03/s2"], "1 of 35 shown")
    page.get_by_role("button", name="Clear filters").click()
    assert sorted(shown(page)) == sorted(NAMES)
    assert choices(page, "Finding") == ["Any finding or none (35)", "Blink (2)"]


def test_filtering_from_far_down_shows_the_first_result(show):
    page = show(BUNDLE, "d/s03/d3")
    page.get_by_label("Class").select_option("happiness")
    assert_just_below_the_bar(page.locator("article:visible").first)


def contrast(first, second):
    """The ratio of WCAG 2, from two RGB colours."""
    linear = [np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4) for c in np.divide([first, second], 255)]
    darker, lighter = sorted(np.dot(linear, [0.2126, 0.7152, 0.0722]) + 0.05)
    return lighter / darker


@pytest.mark.parametrize(("scheme", "least"), [("dark", 3), ("light", 1.4)])
def test_an_error_of_the_confusion_matrix_stands_out_from_a_zero(show, scheme, least):
    cells = show(EXPERIMENT, color_scheme=scheme).locator(".confusion td:has(small)")
    fills = []
    for index, text in enumerate(["889%", "00%", "111%"]):  # a count and its percentage
        expect(cell := cells.nth(index)).to_have_text(text)
        fills.append(np.median(decode(cell.screenshot()), axis=(0, 1)))
        ink = [*map(int, re.findall(r"\d+", cell.evaluate("cell => getComputedStyle(cell).color")))]
        assert contrast(ink, fills[-1]) >= 4.5
    right, zero, error = fills
    assert contrast(error, zero) >= least
    assert error[0] - error[2] > 80 and right[2] - right[0] > 40
