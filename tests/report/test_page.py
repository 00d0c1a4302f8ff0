"""The page in a browser, used as a reader would."""

import numpy as np
import pytest

import mbmo
from mbmo.report import Subject, write_page
from mbmo.report.watching import Watcher

NETWORKS = [f"tf_efficientnet_b{size}_{kind}" for size in range(7) for kind in ("noisy_student", "advprop")]


@pytest.fixture(scope="module")
def study(solvers):
    return solvers()


def marks(page, figure, kind="symbol"):
    """Of each drawn mark: its row, its centre on the screen, and whether it shows the selection."""
    page.wait_for_selector("body[data-drawn]")
    describe = """paths => paths.map(path => {
        const [box, item] = [path.getBoundingClientRect(), path.__data__];
        const { width, height } = item.mark.group;
        return {...item.datum, x: box.x + box.width / 2, y: box.y + box.height / 2, opacity: item.opacity,
                inside: item.x >= 0 && item.x <= width && item.y >= 0 && item.y <= height,
                chosen: item.stroke == "currentColor" && item.strokeWidth > 1.5};
    })"""
    return page.eval_on_selector_all(f"#{figure} .role-mark.mark-{kind} path", describe)


def chosen(page):
    return int(page.text_content("#card h3").split(",")[0].removeprefix("Trial "))


def listed(page):
    return list(map(int, page.locator("#table tbody button").all_text_contents()))


def illegible(page):
    """The texts that are cut off, squeezed to a few letters per line, or printed over another in a chart."""
    return page.evaluate("""() => {
        const texts = [...document.querySelectorAll("main *, #dock *")].filter(node => node.checkVisibility()
            && [...node.childNodes].some(child => child.nodeType == Node.TEXT_NODE && child.data.trim()));
        const [drawn, written] = [true, false].map(is => texts.filter(node => !!node.closest("svg") == is));
        const isCut = node => node.clientWidth && node.scrollWidth > node.clientWidth + 1
            && !node.matches(".rest");
        const isSqueezed = node => node.textContent.length > 12 && node.getBoundingClientRect().width < 25;
        const level = drawn.filter(node => node.getAttribute("opacity") != "0" && !node.getScreenCTM().b);
        const overlap = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 3
            && b.top < a.bottom - 3;
        const boxes = level.map(node => node.getBoundingClientRect());
        const isCovered = i => boxes.some((box, j) => !level[i].contains(level[j]) && !level[j].contains(level[i])
            && overlap(box, boxes[i]));
        return [
            ...written.filter(node => isCut(node) || isSqueezed(node)),
            ...drawn.filter(node => node.textContent.endsWith("…")),
            ...level.filter((_, i) => isCovered(i)),
        ].map(node => node.textContent);
    }""")


def test_text_stays_text(opened, odd_study, odd):
    page = opened(odd_study, title=odd)
    assert all(marks(page, figure) for figure in ("front", "parallel", "effects"))
    assert page.text_content("h1") == odd and odd in page.text_content("#causes")
    assert odd in page.text_content("#table") and not page.query_selector("img")
    page.select_option("#pair", label="seconds against size")
    page.wait_for_selector("#front svg:has-text('size (higher is better)')")


def test_one_selection_drives_the_charts_the_table_and_the_command(opened, study):
    page = opened(study, permissions=["clipboard-read", "clipboard-write"])
    assert chosen(page) == study.pick().number
    dot = next(m for m in marks(page, "front") if m["status"] == "beaten" and m["inside"])
    page.mouse.move(dot["x"], dot["y"])
    assert page.text_content("#tooltip b") == f"Trial {dot['number']}"
    page.mouse.click(dot["x"], dot["y"])
    assert chosen(page) == dot["number"] == int(page.text_content("#table [aria-current=true] button"))
    for figure in ("front", "effects"):
        assert {mark["number"] for mark in marks(page, figure) if mark["chosen"]} == {dot["number"]}
    page.click("#card button:text('Copy')")
    page.wait_for_selector("#card button:text('Copied')")
    assert page.evaluate("navigator.clipboard.readText()") == repr(study.trials[dot["number"]].params)

    page.click("#table tbody tr:first-child td:nth-child(3)")
    assert chosen(page) == listed(page)[0]


def test_the_keyboard_moves_along_the_chart_and_the_table(opened, study):
    page, by_seconds = opened(study), [trial.number for trial in study.front[::-1]]
    page.press("#offers button:has-text('Lowest seconds')", "Enter")
    page.press("#front .chart", "ArrowLeft")
    assert chosen(page) == by_seconds[0]
    page.press("#front .chart", "ArrowRight")
    page.press("[aria-label=Next]", "Enter")
    page.keyboard.press("Enter")  # the focus has stayed
    assert chosen(page) == by_seconds[3]
    page.press("#table tbody button >> nth=0", "Enter")
    page.keyboard.press("ArrowDown")
    assert chosen(page) == study.front[1].number


def test_arrow_keys_move_the_choice_after_a_click(opened, study):
    page, front = opened(study), [trial.number for trial in study.front]
    page.click("#offers button:has-text('Highest accuracy')")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowDown")
    assert chosen(page) == front[2] and page.evaluate("scrollY") == 0
    page.click("#table tbody tr:nth-child(2) td:nth-child(3)")
    for key in ("ArrowDown", "ArrowDown", "ArrowLeft", "ArrowUp"):
        page.keyboard.press(key)
    assert chosen(page) == front[3]


def test_the_card_follows_the_filters_or_says_why_not(opened, study):
    def limit(text):
        page.get_by_label("accuracy ≥").press("ControlOrMeta+a")
        page.keyboard.type(text)

    page, knee = opened(study), study.pick().number
    cheapest = study.pick("seconds", limits={"accuracy": 0.97})
    limit("0.97")
    assert chosen(page) == cheapest.number != knee and f"leave out trial {knee}" in page.text_content(
        ".notice"
    )
    limit("2")
    assert (chosen(page), page.text_content(".notice")) == (knee, "No trial matches the filters.")
    limit("0.97")
    page.click("#offers button:has-text('Lowest seconds')")
    assert page.text_content(".notice") == "This trial does not match the filters."
    page.click("#dock button")
    page.fill("#search", "73")
    page.keyboard.press("Enter")
    page.click("#dock button")
    assert chosen(page) == 73 and not page.query_selector(".notice")


def test_the_chart_opens_on_the_front_and_compares_each_solver(opened, study):
    page = opened(study)
    front = [mark["x"] for mark in marks(page, "front") if mark["status"] == "front"]
    assert np.ptp(front) > 0.8 * page.locator("#front svg").bounding_box()["width"]

    page.click("#legend button:has-text('slow')")
    slow = [t for t in study.trials if t.params["solver"] == "slow" and t.values["accuracy"] >= 0.3]
    points = {t.number: (-t.values["accuracy"], t.values["seconds"]) for t in slow}
    unbeaten = {n for n, p in points.items() if not any(q[0] < p[0] and q[1] < p[1] for q in points.values())}
    assert {
        m["number"] for m in marks(page, "front") if m["opacity"] == 1 and m["inside"] and not m["chosen"]
    } == unbeaten
    page.click("#range button:text('All trials')")
    assert all(mark["inside"] for mark in marks(page, "front"))


def test_the_wheel_scrolls_the_page_and_zooms_only_with_ctrl(opened, study):
    page = opened(study)

    def width():
        return np.ptp([mark["x"] for mark in marks(page, "front")])

    before = width()
    page.hover("#front svg")
    page.mouse.wheel(0, 40)
    page.wait_for_function("() => scrollY > 0")
    assert width() == pytest.approx(before)
    ticks = page.text_content("#front .role-axis-label >> nth=0")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -900)
    page.keyboard.up("Control")
    page.wait_for_function(
        "ticks => document.querySelector('#front .role-axis-label').textContent != ticks", arg=ticks
    )
    assert width() > 1.5 * before
    page.click("#range button:text('Front')")
    assert width() == pytest.approx(before)


def test_the_table_sorts_filters_and_turns_pages(opened, study):
    page = opened(study)
    ok = [trial for trial in study.trials if trial.values]
    by_seconds = [trial.number for trial in sorted(ok, key=lambda trial: -trial.values["seconds"])]
    page.dblclick("#table th button:text('seconds')")
    page.click("#pages button:text('Next')")
    assert listed(page) == by_seconds[20:40]

    page.get_by_label("accuracy ≥").fill("0.8")
    page.get_by_label("seconds ≤").fill("30")
    meeting = {t.number for t in ok if t.values["accuracy"] >= 0.8 and t.values["seconds"] <= 30}
    assert set(listed(page)) == meeting and meeting
    assert {m["number"] for m in marks(page, "front") if m["opacity"] > 0.1 and not m["chosen"]} == meeting
    page.click("#dock button")
    page.select_option("#status", "beyond")
    assert set(listed(page)) == {trial.number for trial in ok if trial.values["accuracy"] < 0.3}
    page.click("#causes li:has-text('out of memory') button")
    assert {study.trials[number].state for number in listed(page)} == {"failed"}
    page.click("#dock button")
    page.fill("#search", "17")
    assert listed(page) == [17]


def test_limits_directions_and_baselines_are_shown(opened, solvers, tmp_path):
    study = solvers(initial=[{"solver": "slow", "size": 2, "waste": 0, "tol": 0}])
    write_page([Subject(study, "run", trivial={"accuracy": 0.4})], tmp_path / "report.html", "run")
    page = opened()
    assert all(
        text in page.text_content("#front svg") for text in ("limit", "trivial model", "higher is better")
    )
    page.click("#offers button:has-text('Baseline')")
    assert chosen(page) == 0 and "a trivial model: 0.4" in page.text_content("#card")
    assert all(mark["inside"] for mark in marks(page, "front") if mark["chosen"])


def test_one_objective_has_runners_up_and_the_best_so_far(opened):
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"score": "max"})
    for score in (3, 9, 1, 7, 8):
        study.add({"x": 0.5}, score)
    page = opened(study)
    assert page.locator("#offers .value").all_text_contents() == ["9", "8", "7"]
    assert "best score so far" in page.text_content("#progress svg")
    page.click("[aria-label=Next]")
    assert chosen(page) == 4


@pytest.mark.parametrize("floor", [0, 0.1625])
def test_a_converged_search_shows_its_real_progress(opened, floor):
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"loss": "min"})
    for gap in [*np.geomspace(1, 1e-4, 22), *np.linspace(3e-8, 1e-8, 60)]:
        study.add({"x": 0.5}, floor + gap)
    page = opened(study)

    def dots():
        return sorted((m for m in marks(page, "front") if not m["chosen"]), key=lambda m: m["number"])

    heights = np.array([dot["y"] for dot in dots()])
    assert all(dot["inside"] for dot in dots()) and heights[1] - heights[0] > np.ptp(heights) / 4
    assert np.ptp(heights[22:]) < 1
    page.click("#range button:text('Best')")
    assert np.ptp([dot["y"] for dot in dots()[22:]]) < 1
    verdict = page.text_content("#budget .answer")
    assert verdict.startswith("Probably not.") and "0.1625 to 0.1625" not in verdict


def test_equal_and_trivial_results_are_called_so(opened, tmp_path):
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"error": "min", "seconds": "min"})
    for error, seconds in [(0.1, 9), (0.1, 9), (0.2, 2), (0.499, 1)]:
        study.add({"x": 0.5}, {"error": error, "error_se": 0.01, "seconds": seconds})
    write_page([Subject(study, "run", trivial={"error": 0.5})], tmp_path / "report.html", "run")
    page = opened()
    assert page.locator("#offers button:has(.warning) strong").all_text_contents() == ["Lowest seconds"]
    page.click("#table tr:has-text('equal to the front')")
    assert chosen(page) == 1 and page.text_content("#card .note") == "equal to trial 0"


@pytest.mark.parametrize(
    ("results", "answer"), [(0, "No trial has a result yet."), (1, "Trial 0, with a 0.")]
)
def test_a_study_that_has_hardly_begun_has_a_page(opened, results, answer):
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"a": mbmo.Objective(log=True)})
    for trial in study.ask(2)[:results]:
        study.tell(trial, 0)
    assert opened(study).text_content("#choice .answer") == answer


def test_learning_curves_show_where_trials_were_stopped(opened):
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"loss": "min", "seconds": mbmo.Objective(cost=True)}, seed=0)
    for trial, last in zip(study.ask(3), (9, 4, 9), strict=True):
        for step in range(1, last + 1):
            study.report(trial, step, {"loss": trial.number + 1 / step}, seconds=step)
        study.record(trial, mbmo.trials.Outcome(mbmo.trials.State("ok" if last == 9 else "timeout")))
    page = opened(study)
    assert page.text_content("#learning .answer") == "Of 3 trainings, 1 was stopped early."
    assert page.locator("#table tbody td:nth-child(2)").all_text_contents()[:9] == list("987654321")
    page.locator("#curves").scroll_into_view_if_needed()
    (cross,) = (mark for mark in marks(page, "curves") if not mark["chosen"])
    assert (cross["number"], cross["step"]) == (1, 4)
    page.mouse.click(cross["x"], cross["y"])
    assert [mark["number"] for mark in marks(page, "curves", "line") if mark["chosen"]] == [1]


def training(study, losses):
    (trial,) = study.ask()
    for step, loss in enumerate(losses, start=1):
        study.report(trial, step, {"loss": loss, "seconds": 2 * step})
    study.tell(trial)


def test_a_curve_shows_the_step_under_the_pointer_and_marks_the_chosen_one(opened):
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"loss": "min", "seconds": mbmo.Objective(cost=True)}, seed=0)
    training(study, 1 / np.arange(1, 31))
    page = opened(study)
    page.click("#table tbody tr:has(td:nth-child(2) :text-is('20'))")
    page.locator("#curves").scroll_into_view_if_needed()
    (ring,) = marks(page, "curves")
    assert ring["step"] == 20 and ring["inside"]
    page.mouse.move(ring["x"], ring["y"])
    assert page.text_content("#tooltip") == "Trial 0, step 20loss 0.05seconds 40"
    page.click("[aria-label=Next]")
    page.locator("#curves").scroll_into_view_if_needed()
    (moved,) = marks(page, "curves")
    page.mouse.click(moved["x"] - 11 * (moved["x"] - ring["x"]), moved["y"] - 10)
    assert page.text_content("#card h3") == "Trial 0, step 10"


def test_paused_and_resumed_trials_are_marked(opened, resumed):
    page = opened(resumed)
    assert page.text_content("#learning .answer") == "Of 2 trainings, 1 is paused and 1 was resumed."
    assert "1 paused" in page.text_content("#facts") and page.text_content("#trouble .answer") == "Nothing."
    assert {(m["number"], m["step"]) for m in marks(page, "curves") if not m["chosen"]} == {(0, 2), (1, 1)}
    assert page.text_content("#card .note") == "resumed · best"
    page.select_option("#status", "paused")
    assert listed(page) == [1]


def test_a_tables_columns_and_split_are_shown(opened, study, odd, tmp_path):
    columns = {
        odd: {"kind": "number", "units": {"kg": 1}, "missing": ["-200"]},
        "price": {"kind": "target"},
        "cents": {"kind": "ignored", "remark": "a copy of the target"},
    }
    origin = {"split": "later rows are the test", "schema": {"task": "regression", "columns": columns}}
    write_page([Subject(study, "run", origin=origin)], tmp_path / "report.html", "run")
    page = opened()
    page.click("#data summary")
    assert page.locator("#data > p").all_text_contents() == [
        "A regression of price from 1 column.",
        "Later rows are the test.",
    ]
    assert page.locator("#columns tr").all_text_contents() == [
        "pricetarget",
        "centsignoreda copy of the target",
        f"{odd}numberin kg; -200 means missing",
    ]


def test_an_ensembles_card_lists_its_members_and_leads_to_them(opened):
    space = {"solver": mbmo.Categorical(["tree", "svm", "ensemble"])}
    study = mbmo.Study(space, {"error": "min", "seconds": mbmo.Objective(log=True)})
    members = []
    for solver, error, seconds, weight in [("tree", 0.2, 3, 0.75), ("svm", 0.3, 5, 0.25)]:
        trial = study.add({"solver": solver}, {"error": error, "seconds": seconds, "members": 7})
        members.append({name: getattr(trial, name) for name in ("number", "step", "params", "values")})
        members[-1]["weight"] = weight
    study.void([study.add({"solver": "ensemble"}, {"error": 0.1, "seconds": 8, "members": members})])
    page = opened(study)
    page.click("#table tbody button:text-is('2')")
    rows = [row.locator("th, td").all_text_contents() for row in page.locator("#members tr").all()]
    assert rows == [
        ["member", "weight", "error", "seconds"],
        ["tree 0", "75%", "0.2", "3"],
        ["svm 1", "25%", "0.3", "5"],
    ]
    assert not illegible(page)
    page.click("#members button:text('svm')")
    assert chosen(page) == 1 and not page.locator("#members").count()


def test_several_studies_show_their_fronts(opened, study, solvers):
    studies = {"long": study, "short": solvers(seed=1, count=15)}
    page = opened(studies)
    drawn = {(mark["group"], mark["number"]) for mark in marks(page, "front") if mark["status"] == "front"}
    assert drawn == {(name, trial.number) for name, each in studies.items() for trial in each.front}
    page.click("#trouble .studies button:text('short')")
    assert page.text_content("#trouble .answer").startswith("Of 15 trials")
    assert chosen(page) == studies["short"].pick().number


def test_a_dark_phone_holds_every_chart_and_takes_a_tap(opened, study, browser):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright cannot make Firefox dark")
    page = opened(study, viewport={"width": 390, "height": 1400}, has_touch=True, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    boxes = [svg.bounding_box() for svg in page.locator(".chart svg").all()]
    assert len(boxes) > 2 and all(box["x"] + box["width"] <= 390 for box in boxes)
    assert page.eval_on_selector("#front text", "text => getComputedStyle(text).fill") == "rgb(231, 233, 238)"
    dots = [mark for mark in marks(page, "front") if mark["inside"]]

    def clearance(dot):
        return min(np.hypot(o["x"] - dot["x"], o["y"] - dot["y"]) for o in dots if o["id"] != dot["id"])

    dot = max((dot for dot in dots if not dot["chosen"]), key=clearance)
    page.touchscreen.tap(dot["x"] - 8, dot["y"])  # beside it
    page.wait_for_selector(f"#dock a:has-text('Trial {dot['number']} ')")


def printing(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    # Unlike `emulate_media`, this works in every browser.
    page.evaluate("""() => [...document.styleSheets[0].cssRules].forEach(rule => {
        if (rule.media?.mediaText == "print") rule.media.mediaText = "all";
    })""")
    page.set_viewport_size({"width": 700, "height": 1000})
    page.wait_for_function("() => innerWidth == 700")


def test_print_has_the_whole_front_in_the_readers_order_and_fits_the_paper(opened):
    names = [f"a_rather_long_name_of_a_parameter_{i}" for i in range(20)]
    space = dict.fromkeys(names, mbmo.Categorical(NETWORKS))
    study = mbmo.Study(space, {"a": "min", "b": "max"}, method="random", seed=0)
    for trial in study.ask(70):  # the later ones are beaten, and come first when sorted by a
        on_front = trial.number < 30
        study.tell(trial, dict.fromkeys("ab", trial.number) if on_front else {"a": trial.number, "b": 0})
    page = opened(study)
    page.dblclick("#table th button:text-is('a')")
    printing(page)
    assert listed(page) == list(range(30))[::-1] and page.is_visible("#table")
    assert page.text_content("#pages") == "The 30 on the front, of 70 in all"
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    assert not illegible(page)


def test_long_names_and_a_filter_are_legible_on_a_phone(opened):
    space = {"network": mbmo.Categorical(NETWORKS), "a_rather_long_name_of_a_learning_rate": mbmo.Real(0, 1)}
    objectives = dict.fromkeys(["validation_error", "training_seconds", "latency_in_milliseconds"], "min")
    study = mbmo.Study(space, objectives, method="random", seed=0)
    for trial in study.ask(80):
        size, rate = NETWORKS.index(trial.params["network"]), list(trial.params.values())[1]
        study.tell(trial, dict(zip(objectives, [5 * rate - size, size + rate, size - rate], strict=True)))
    page = opened(study, viewport={"width": 390, "height": 800})
    page.fill("#search", "noisy")
    page.wait_for_selector("body[data-drawn] #dock button")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert not illegible(page)


def test_each_picture_is_saved_by_keyboard_under_its_own_name(opened, study, browser):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright misses some of Firefox's downloads")
    page = opened(study, title="run")
    for figure, kind, name, start in [
        ("front", "png", "run-front.png", b"\x89PNG"),
        ("effects", "svg", "run-effects-accuracy.svg", b"<svg"),
    ]:
        with page.expect_download() as download:
            page.press(f"#{figure} [data-save={kind}]", "Enter")
        assert download.value.suggested_filename == name
        assert download.value.path().read_bytes().startswith(start)


def test_a_watched_page_follows_the_run_and_keeps_the_selection(opened, solvers, tmp_path):
    journal = tmp_path / "run.jsonl"
    study = solvers(count=30, storage=journal)
    watcher = Watcher(
        [journal], lambda: [Subject(mbmo.load(journal), "run")], tmp_path / "report.html", "run"
    )
    watcher.refresh()
    page = opened()
    page.click("#offers button:has-text('Lowest seconds')")
    page.fill("#search", "fast")
    number = chosen(page)
    study.add({"solver": "fast", "size": 1, "waste": 0}, {"accuracy": 1, "seconds": 0.1})
    watcher.refresh()
    page.wait_for_selector("#choice .answer:has-text('Trial 30')")
    assert chosen(page) == number and "beaten by trial 30" in page.text_content("#card")
    assert page.evaluate("[document.activeElement.id, document.activeElement.value]") == ["search", "fast"]
    page.close()
    watcher.close()
    assert [path.name for path in tmp_path.glob("report*")] == ["report.html"]


@pytest.fixture
def watched(tmp_path):
    """A study with one training, and its watcher."""
    journal, objectives = tmp_path / "run.jsonl", {"loss": "min", "seconds": mbmo.Objective(cost=True)}
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, objectives, storage=journal)
    training(study, [4, 2, 1])
    page = tmp_path / "report.html"
    return study, Watcher([journal], lambda: [Subject(mbmo.load(journal), "run")], page, "run")


def test_the_card_says_when_the_chosen_step_has_left_the_front(opened, watched):
    study, watcher = watched
    watcher.refresh()
    page = opened()
    page.click("#offers button:has-text('Lowest seconds')")
    training(study, [3])
    watcher.refresh()
    page.wait_for_selector(".notice:text('Trial 0, step 1, which you chose, has left the front.')")


def test_a_page_notices_that_its_watcher_was_killed(opened, watched):
    _, watcher = watched
    watcher.refresh()
    page = opened()
    page.evaluate("Date.now = () => 4e12 + performance.now()")  # decades after the last beat
    page.wait_for_selector("#live:has-text('Watching has stopped')")
    page.evaluate("Date.now = () => 5e12")
    watched[0].add({"x": 0}, {"loss": 0, "seconds": 9})
    watcher.refresh()
    page.wait_for_selector("#live:has-text('Watching.')")  # although the two clocks disagree
