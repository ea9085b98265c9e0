"""Imported models on the command line."""

import json
import subprocess

import pandas as pd
from import_support import (
    assert_same_predictions,
    fit_source,
    make_boundary_rows,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from support import WEALD_COMMAND

import weald


def test_frames_and_the_command_line(missing_data, run_command, tmp_path):
    X, y, _ = missing_data
    frame = pd.DataFrame(X, columns=list("abcde"))
    source = fit_source(ensemble.RandomForestClassifier, frame, y, max_depth=8)
    model = weald.from_sklearn(source)
    assert_array_equal(model.feature_names_in_, source.feature_names_in_)
    rows = pd.DataFrame(make_boundary_rows(source, X), columns=frame.columns)
    assert_same_predictions(model, source, rows)
    model.save(tmp_path / "model.weald")
    rows.iloc[:, ::-1].to_csv(tmp_path / "rows.csv", index=False)
    run_command("predict model.weald rows.csv --proba -o out.csv")
    assert_allclose(
        pd.read_csv(tmp_path / "out.csv").iloc[:, -3:], source.predict_proba(rows), atol=1e-11
    )

    overview = json.loads(run_command("inspect model.weald --json"))
    assert (overview["imported"], overview["rows"], list(overview["options"])) == (
        True,
        None,
        ["source"],
    )
    text = run_command("inspect model.weald")
    assert "imported, with 5 features" in text
    assert "RandomForestClassifier(max_depth=8, n_estimators=5, random_state=0)" in text
    right_child = source.estimators_[0].tree_.children_right[0]
    assert f"\n  no: #{right_child} " in run_command("inspect model.weald --tree 0")
    assert f"0 -> {right_child} [label=no]" in run_command("inspect model.weald --tree 0 --dot")


def test_commands_report_that_there_are_no_bags(numeric_data, run_command, tmp_path):
    X, _, y = numeric_data
    frame = pd.DataFrame(X, columns=list("abcde"))
    weald.from_sklearn(fit_source(ensemble.RandomForestRegressor, frame, y)).save(
        tmp_path / "model.weald"
    )
    weald.RandomForestRegressor(2, first_tree=5).fit(frame, y).save(tmp_path / "shard.weald")
    frame.assign(y=y).to_csv(tmp_path / "train.csv", index=False)
    frame.assign(y=y)[:50].to_csv(tmp_path / "part.csv", index=False)
    for file_name, expected in [
        ("train.csv", "There are no out-of-bag scores, because the model is imported"),
        ("part.csv", "An imported model has no out-of-bag scores"),
    ]:
        run_command(f"report model.weald {file_name} -o report.html")
        assert expected in (tmp_path / "report.html").read_text()
    for arguments in [
        "importance model.weald train.csv",
        "predict model.weald train.csv --interval 0.9",
        "merge model.weald shard.weald -o merged.weald",
        "merge model.weald --data train.csv -o merged.weald",
    ]:
        command = [*WEALD_COMMAND, *arguments.split()]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert process.returncode > 0
        assert "the model is imported, so it has no bags" in process.stderr
