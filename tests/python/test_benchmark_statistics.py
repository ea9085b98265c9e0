"""The statistics of bench/comparison, against values computed by hand."""

import pytest
import timing
from report.cells import format_mean_ratio, format_quantity, format_ratio, get_speedup_over_fastest
from results import BenchmarkCase, Results, Run


def make_case(metric, values_by_label, *, regression=True):
    runs = {
        label: [Run(seed, {metric: value}) for seed, value in enumerate(values)]
        for label, values in values_by_label.items()
    }
    return BenchmarkCase("case", ["suite"], 1000, 5, 200, 100, regression, "fingerprint", runs)


@pytest.mark.parametrize(("metric", "expected"), [("fit", 2), ("error", 4)])
def test_times_are_medians_and_errors_are_means(metric, expected):
    assert make_case(metric, {"weald": [9, 1, 2]}).get_metric("weald", metric) == expected


def test_speedup_is_a_ratio_of_medians_against_the_fastest_baseline():
    case = make_case("fit", {"weald": [1, 2, 50], "erratic": [3, 20, 21], "steady": [12, 10, 8]})
    assert get_speedup_over_fastest(case, ["erratic", "steady", "absent"], "fit") == (5, "steady")


@pytest.mark.parametrize(("lower_bound", "expected"), [(9, (None, "")), (11, (5, "finished"))])
@pytest.mark.parametrize("metric", ["fit", "memory"])
def test_no_ratio_if_a_baseline_that_timed_out_might_be_best(metric, lower_bound, expected):
    case = make_case(metric, {"weald": [2], "finished": [10]})
    case.runs["timed out"] = [Run(0, lower_bounds={metric: lower_bound}, failure="timeout")]
    assert get_speedup_over_fastest(case, ["finished", "timed out"], metric) == expected


def test_mean_ratio_is_geometric_and_counts_missing_ratios():
    assert format_mean_ratio([2, 8]) == "4x"
    assert format_mean_ratio([2, None, 8]) == "4x (2 of 3)"
    assert format_mean_ratio([None]) == "-"


def test_ratio_below_one_is_marked_as_a_loss():
    assert [format_ratio(ratio) for ratio in (0.5, 1)] == ["**0.5x, a loss**", "1x"]


def test_quantities_have_three_digits_and_a_unit():
    assert format_quantity(0.012345, "fit") == "12.3 ms"
    assert format_quantity(1.5 * 2**20, "memory") == "1.5 MiB"


@pytest.mark.parametrize(("regression", "max_error"), [(True, 0.362), (False, 0.372)])
def test_accuracy_threshold(regression, max_error):
    # The mean is 0.2 and its standard error 0.16 / 3. Two of 200 test rows are 0.01.
    reference_errors = [0.2 - 0.16 / 3, 0.2 + 0.16 / 3]
    for error, expected in ((max_error - 1e-6, True), (max_error + 1e-6, False)):
        values = {"weald": [error], "scikit-learn": reference_errors}
        assert (
            make_case("error", values, regression=regression).meets_accuracy_threshold() is expected
        )


def test_one_reference_seed_gives_no_verdict():
    assert (
        make_case("error", {"weald": [1], "scikit-learn": [2]}).meets_accuracy_threshold() is None
    )


def test_results_round_trip(tmp_path):
    results = Results("date", "", 2, {"CPU": "x"}, {}, cases=[make_case("fit", {"weald": [1, 2]})])
    results.save(tmp_path / "results.json")
    assert Results.load(tmp_path / "results.json") == results


def test_calls_are_interleaved_and_timed_by_their_median(monkeypatch):
    elapsed = []
    durations = iter([1, 10, 7, 30, 2, 20])
    monkeypatch.setattr(timing.time, "perf_counter", lambda: sum(elapsed))

    def advance_clock():
        elapsed.append(next(durations))

    assert timing.measure_median_seconds(3, advance_clock, advance_clock) == [2, 20]
