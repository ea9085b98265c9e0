"""The HTML page of `weald report`, rendered in Chromium."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")
PLOT_TOP, PLOT_BOTTOM = 10, 234  # In SVG user units.

SHARED_SECTIONS = {"scores", "curve", "importances", "boundary", "dependence", "options"}
CLASSIFICATION_SECTIONS = {"roc", "precision-recall", "calibration", "classes", "confusion"}


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "the report tests need the chromium package"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_report(browser, tmp_path, run_command):
    """Returns a function that generates and opens the report of model `m` on `rows`."""
    context = browser.new_context(offline=True)
    page = context.new_page()
    requests, console_messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: console_messages.append(message.text))

    def open_page(rows, width=1200):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        run_command("report m rows.csv -o page.html")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((tmp_path / "page.html").as_uri())
        assert set(requests) == {page.url}
        assert console_messages == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_page
    context.close()


@pytest.fixture
def train_model(tmp_path, run_command):
    def run_training(rows, options=""):
        rows.to_csv(tmp_path / "train.csv", index=False)
        return json.loads(run_command(f"train train.csv --target y -o m --json {options}"))

    return run_training


def make_noisy_frames(row_count=400, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(row_count, 3)).round(3), columns=["noise", "big", "small"])
    rows["kind"] = rng.choice(["p", "q", "r"], row_count)
    score = 2 * rows["big"] + rows["small"] + rng.normal(size=row_count)
    return rows.assign(y=np.where(score > 0, "up", "down")), rows.assign(y=score)


def get_section_ids(page):
    return set(page.eval_on_selector_all("section", "nodes => nodes.map(node => node.id)"))


def measure_curve_area(page, section):
    """Returns the area under the last line of a chart whose axes span [0, 1]."""
    points = page.locator(f"#{section} polyline").last.get_attribute("points").split()
    x, y = np.array([point.split(",") for point in points], dtype=float).T
    heights = (PLOT_BOTTOM - y) / (PLOT_BOTTOM - PLOT_TOP)
    return np.diff(x) @ (heights[1:] + heights[:-1]) / 2 / np.ptp(x)


def test_training_file_is_scored_out_of_bag(train_model, open_report):
    rows, _ = make_noisy_frames()
    training_summary = train_model(rows)
    page = open_report(rows)
    assert get_section_ids(page) == SHARED_SECTIONS | CLASSIFICATION_SECTIONS
    assert page.inner_text("#scores h2") == "Scores out of bag"
    assert page.locator("#scores dd").all_inner_texts() == [
        f"{training_summary['oob']['error']:.2%}",
        f"{training_summary['oob_curve'][0]:.2%}",
        f"{training_summary['oob']['baseline']['error']:.2%}",
        f"{training_summary['oob']['log_loss']:.4f}",
        f"{training_summary['oob']['roc_auc']:.4f}",
    ]
    assert page.locator("#scores tr", has_text="Brier").locator("td").all_inner_texts() == [
        f"{scores['brier_score']:.4f}"
        for scores in (training_summary["oob"], training_summary["oob"]["baseline"])
    ]
    up_scores = training_summary["oob"]["classes"][1]
    assert f"{up_scores['recall']:.4f}" in page.locator("#classes tr").last.inner_text()
    for section, name in (("roc", "roc_auc"), ("precision-recall", "average_precision")):
        assert measure_curve_area(page, section) == pytest.approx(up_scores[name], abs=0.005)
    confusion_counts = [str(cell["rows"]) for cell in training_summary["oob"]["confusion"]]
    assert page.locator("#confusion td[style]").all_inner_texts() == confusion_counts
    assert page.locator("#importances th[scope=row]").all_inner_texts()[:2] == ["big", "small"]
    assert len(page.get_attribute("#curve polyline", "points").split()) == 100

    # The probability of "up" increases with `big`, and its region lies to the right.
    points = page.locator("#dependence polyline").first.get_attribute("points").split()
    assert float(points[0].split(",")[1]) > float(points[-1].split(",")[1]) + 100
    down_boxes, up_boxes = (
        page.locator(f"#boundary .box[fill='{fill}']") for fill in ("#0072b2", "#e69f00")
    )
    assert down_boxes.first.bounding_box()["x"] + 100 < up_boxes.first.bounding_box()["x"]


@pytest.mark.parametrize("width", [320, 768, 1400])
def test_regression_report_fits_any_viewport_width(width, train_model, open_report):
    _, rows = make_noisy_frames()
    train_model(rows)
    page = open_report(rows, width)
    assert get_section_ids(page) == SHARED_SECTIONS | {"residuals"}
    assert page.locator("#residuals circle").count() == 400
    curve_box, importances_box = (
        page.locator(name).bounding_box() for name in ("#curve", "#importances")
    )
    assert (curve_box["y"] == importances_box["y"]) == (width == 1400)
    assert min(chart.bounding_box()["width"] for chart in page.locator("svg").all()) > 250


def test_training_rows_are_never_presented_as_test_data(train_model, open_report, run_command):
    rows, _ = make_noisy_frames()
    new_rows, _ = make_noisy_frames(seed=1)
    train_model(rows)
    for training_rows in (rows[::-1], pd.concat([new_rows[:50], rows])):
        assert open_report(training_rows).inner_text("#scores h2") == "Scores on training rows"
    for other_rows in (rows[:100], new_rows):
        page = open_report(other_rows)
        assert page.inner_text("#scores h2") == "Scores on the given rows"
        assert "if any of these were among them" in page.inner_text(".warning")
        assert "test" not in page.inner_text("body").lower()
    error = json.loads(run_command("evaluate m rows.csv --json"))["metrics"]["error"]
    assert page.locator("#scores dd").first.inner_text() == f"{error:.2%}"

    assert "given rows" in open_report(rows.assign(y=new_rows["y"])).inner_text("#scores h2")

    train_model(rows, "--no-bootstrap")
    assert "every tree was trained on every row" in open_report(rows).inner_text(".warning")
    train_model(rows, "--max-depth 1")
    assert open_report(new_rows).inner_text("#scores h2") == "Scores on the given rows"


def test_names_and_labels_are_html_escaped(train_model, open_report):
    names = [
        "<script>alert(1)</script>",
        '"><img src=x onerror=alert(1)>',
        "w" * 200,
        "</svg>&amp;{}",
    ]
    labels = {"up": "<b>up</b>", "down": "</title>'\"<i>"}
    rows, _ = make_noisy_frames()
    rows["kind"] = rows["kind"].map({"p": "<u>", "q": "é" * 40, "r": "]]><!--"})
    rows["y"] = rows["y"].map(labels)
    rows.columns = [*names, "y"]
    train_model(rows)
    page = open_report(rows, 320)
    assert page.locator("script, img, b, u, bdi *").count() == 0
    assert sorted(page.locator("#importances th[scope=row]").all_inner_texts()) == sorted(names)
    assert page.locator("#confusion th[scope=row]").all_inner_texts() == sorted(labels.values())
    assert "options" in get_section_ids(page)


@pytest.mark.parametrize(
    "rows",
    [
        {"x": [1.5, 2.5, 3.5], "y": [0.5, 0.5, 0.5]},
        {"x": [7] * 9, "z": [np.nan] * 9, "y": list("aaaaaaaaa")},
        {
            "x": np.linspace(-1, 1, 50) * 1.7e308,
            "z": np.arange(50) * 1e-320,
            "y": np.arange(50) * 1e98,
        },
        {"x": np.arange(200), "z": np.arange(200) % 3, "y": [f"c{i // 4}" for i in range(200)]},
    ],
    ids=["constant target", "constant features", "extremes", "many classes"],
)
def test_degenerate_data_produces_no_nan_or_inf(rows, train_model, open_report):
    rows = pd.DataFrame(rows)
    train_model(rows, "--task " + ("regression" if rows["y"].dtype == float else "classification"))
    page_html = open_report(rows, 360).content()
    assert "nan" not in page_html
    assert "inf" not in page_html


def test_coverage_is_out_of_bag_or_matches_evaluate(open_report, train_model, run_command):
    _, rows = make_noisy_frames()
    train_model(rows, "--quantiles --trees 30")
    section = open_report(rows).locator("#coverage")
    assert "out of bag" in section.locator("h2").inner_text()
    assert 87 < float(section.locator("tr").nth(3).locator("td").first.inner_text()[:-1]) < 93

    section = open_report(make_noisy_frames(seed=1)[1], width=360).locator("#coverage")
    assert "on the given rows" in section.locator("h2").inner_text()
    band = json.loads(run_command("evaluate m rows.csv --json"))["coverage"][2]
    assert f"90%\t{100 * band['coverage']:.1f}%" in section.inner_text()
