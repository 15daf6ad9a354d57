import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from fusekit.bench import report
from fusekit.bench.evaluation import Evaluation
from fusekit.bench.ranking import MetricSet
from fusekit.bench.report.gallery import CROP_PIXELS, most_different
from fusekit.bench.rows import compare
from fusekit.bench.runner import CaseResult
from fusekit.metrics.qcv import Qcv
from fusekit.metrics.qg import Qg
from fusekit.mrf import TracePoint
from tests.editor.conftest import chromium  # noqa: F401

NAME = '<script>x("&")</script> $\\frac$ 花'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def images():
    plain = np.zeros((200, 300, 3), np.uint8)
    marked = plain.copy()
    marked[150:155, 290:295], marked[40:45, 60:65] = 200, 50
    return plain, marked


def outcome(name, energies):
    made = CaseResult(name, pictures={"truth": images()[0]})
    for solver, image, energy in zip((NAME, "_other"), images(), energies, strict=True):
        row = made.add("recipe", solver)
        made.accept(row, Evaluation(energy, {"qg": 0.5}, (NAME,), image, image[..., 0]))
        row.seconds, row.digest, row.trace = 1.0, "same", (TracePoint(0.5, np.inf, -np.inf),)
        row.lower_bound = -3.0
    made.add("recipe", "failing", skipped=NAME)
    compare(made.rows)
    return made


def test_crops_are_where_results_differ_most():
    corners = most_different(images())
    for (top, left), (row, column) in zip(corners, [(152, 292), (42, 62)], strict=True):
        assert top <= row < top + CROP_PIXELS <= 200
        assert left <= column < left + CROP_PIXELS <= 300
    assert most_different([images()[1]] * 2) == []


def test_the_page_is_self_contained_and_names_stay_text():
    outcomes = [outcome(NAME, (5.0, 7.0)), outcome("b\udcff", (0.0, np.inf))]
    rows = [row for each in outcomes for row in each.rows]
    sections = [report.section(each, MetricSet()) for each in outcomes]
    page = Page(report.page(rows, sections, MetricSet()).encode().decode())
    assert not page.tags & {"script", "link"}
    assert NAME in page.texts
    assert "Summary" in page.texts
    kinds = []
    for link in (link for link in page.links if not link.startswith("#case-")):
        kind, _, encoded = link.removeprefix("data:image/").partition(";base64,")
        kinds.append(kind)
        content = base64.b64decode(encoded)
        if kind == "svg+xml":
            assert {NAME, "_other"} <= set(ElementTree.fromstring(content).itertext())
        else:
            assert cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR).size
    # For each case: a chart; the truth and two results; two label maps and two details of three.
    assert [kinds.count(kind) for kind in ("svg+xml", "jpeg", "png")] == [2, 6, 16]


def test_the_page_can_be_read_by_someone_who_is_handed_it(chromium, tmp_path):  # noqa: F811
    made, metrics = CaseResult("case"), MetricSet([Qg(), Qcv()], [Qg()])
    for name, image in zip(("ours", "theirs"), images(), strict=True):
        scores = {"qg": 0.5, "qcv": 9.0} | {f"another score {n}": 1.0 for n in range(12)}
        made.accept(made.add(name, None), Evaluation(None, scores, (), image))
    page = report.page(made.rows, [report.section(made, metrics)], metrics)
    (tmp_path / "report.html").write_text(page, "utf-8")
    chromium.open((tmp_path / "report.html").as_uri())

    meanings = dict(zip(chromium.texts("dt"), chromium.texts("dd"), strict=True))
    assert meanings["qg"].endswith("higher is better")
    assert meanings["qcv"].endswith("lower is better")
    assert (chromium.texts("td.rank"), meanings["="]) == (["1=", "1="], "shares its rank")

    name, score = chromium.find("td.name"), chromium.find("td.number")
    before = name.rect["x"], score.rect["x"]
    chromium.driver.execute_script("document.querySelector('.scroll').scrollLeft = 300")
    assert (name.rect["x"], score.rect["x"]) == pytest.approx((before[0], before[1] - 300))

    picture = chromium.find("label img")
    small = picture.rect["height"]
    picture.click()
    assert picture.rect["height"] > 2 * small
    picture.click()
    assert picture.rect["height"] == small
