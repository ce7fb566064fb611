import numpy as np
import pytest

import cuspid
from support import download, output_of, run_python, target, upload

pytestmark = [pytest.mark.cuspid_only, pytest.mark.usefixtures("device")]

# STEP 2 leaves half of the work undone, and STEP 0 does not compile.
SOURCE = """
#include "factor.h"
template <int STEP> __global__ void add(const float* x, float* y, int n) {
  static_assert(STEP > 0, "no progress");
  for (int i = threadIdx.x * STEP; i < n; i += blockDim.x * STEP) y[i] += FACTOR * x[i] + SHIFT;
}
"""
X = np.arange(1, 9, dtype=np.float32)


@pytest.fixture
def tune(tmp_path):
    (tmp_path / "factor.h").write_text("#define FACTOR 2\n")
    cache = target("core.utils").FileStreamProgramCache(tmp_path / "cache")

    def tune(y=None, n=8, **changes):
        arguments = cuspid.to_device(X), cuspid.to_device(X) if y is None else y, n
        options = {
            "templates": {"step": [1]},
            "macros": {"SHIFT": [0]},
            "grid": 1,
            "block": 4,
            "include_path": str(tmp_path),
            "cache": cache,
            "cold": False,
            "verbose": False,
        }
        return cuspid.tune(SOURCE, "add", arguments, **options | changes)

    return tune


def test_the_winner_is_right_and_the_rest_say_why_not(tune, capsys):
    y = cuspid.to_device(X)
    search = {"templates": {"step": [0, 2, 1]}, "shapes": {"threads": [4, 4096, 8]}}
    best = tune(
        y,
        **search,
        block=lambda threads: threads,
        where=lambda step, threads: step == 1 or threads == 4,
        reference=3 * X,
        verbose=True,
    )
    problems = [variant.problem for variant in best.variants]
    assert "does not compile" in problems[0] and "no progress" in problems[0]
    assert problems[1] == "is wrong: argument 2 has 2 for 6 at [1], and 3 more"
    assert "does not launch" in problems[3] and "1024" in problems[3]
    assert best.time == min(best.variants[i].time for i in (2, 4))
    assert (
        best.shape == {"grid": 1, "block": best.settings["threads"]} and 0 < best.variants[2].occupancy <= 1
    )

    assert cuspid.to_host(y).tolist() == X.tolist()
    best.kernel(cuspid.to_device(X), y, 8, **best.shape)
    assert cuspid.to_host(y).tolist() == (3 * X).tolist()
    shown = capsys.readouterr().err
    assert "tried 4 of 4" in shown and str(best) in shown
    assert str(best).split()[:7] == ["step", "SHIFT", "threads", "time", "(us)", "registers", "spills"]


def test_a_buffer_is_compared_as_its_reference_and_restored(tune, stream):
    y = upload(X, stream)
    best = tune(y, templates={"step": [2, 1]}, reference=3 * X)
    assert (best.settings["step"], download(y, stream, "f4").tolist()) == (1, X.tolist())


def test_without_a_reference_the_first_variant_is_one(tune):
    best = tune(macros={"SHIFT": [0, "1e-5f", 1]})
    assert [variant.problem is None for variant in best.variants] == [True, True, False]


def test_a_winner_is_remembered_until_its_problem_or_code_changes(tune, tmp_path):
    first = tune()
    again = tune()
    assert (first.was_remembered, again.was_remembered, str(again)) == (False, True, str(first))
    assert [tune(**changes).was_remembered for changes in ({"n": 7}, {"key": 1}, {"key": 1, "n": 6})] == [
        False,
        False,
        True,
    ]
    (tmp_path / "factor.h").write_text("#define FACTOR 30\n")
    assert not tune().was_remembered


def test_a_remembered_winner_must_match_the_reference_of_now(tune):
    y = cuspid.to_device(X)
    runs = [tune(y, macros={"SHIFT": [0, 1]}, reference=3 * X + shift) for shift in (0, 0, 1)]
    assert [(run.settings["SHIFT"], run.was_remembered) for run in runs] == [
        (0, False),
        (0, True),
        (1, False),
    ]
    assert y.tolist() == X.tolist()


def test_a_second_process_runs_nothing(tmp_path):
    script = """
        import cuspid
        source = '__global__ void k(int* x) { printf("ran\\\\n"); *x = 1; }'
        best = cuspid.tune(source, "k", [cuspid.zeros(1, "i4")], grid=1, block=1, verbose=False, cold=False)
        print(best.was_remembered)
    """
    assert "ran" in output_of(script, CUSPID_CACHE_DIR=tmp_path)
    assert output_of(script, CUSPID_CACHE_DIR=tmp_path) == "True"


def test_a_fault_names_its_variant():
    script = """
        import cuspid
        source = "__global__ void k(int* x) { if (blockDim.x == 2) __trap(); *x = 1; }"
        cuspid.tune(source, "k", [cuspid.zeros(1, "i4")], shapes={"n": [2]}, grid=1, block=lambda n: n)
    """
    assert "cuspid.tune was running n=2" in run_python(script).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"reference": X + 1}, RuntimeError, "no variant works:\n.*\n.*is wrong"),
        ({"reference": X}, ValueError, "before the kernel runs"),
        ({"reference": X[:4]}, ValueError, r"argument 2 has shape \(4,\), not \(8,\)"),
        ({"reference": (X, X)}, ValueError, r"has 2 arrays, but the kernel may write arguments \[2\]"),
        ({"y": 4096}, TypeError, "argument 2 may be written"),
        ({"block": lambda tile: tile}, TypeError, "takes 'tile', but the settings are step, SHIFT"),
        ({"shapes": {"step": [1]}}, ValueError, "'step' is given twice"),
        ({"shapes": {"n": "abc"}}, TypeError, "needs a list of choices"),
        ({"shapes": {"n": range(10**12)}}, ValueError, "limit of 100000 variants"),
        ({"where": lambda: False}, ValueError, "no variant to try"),
    ],
    ids=range(10),
)
def test_a_search_that_cannot_work_says_why(tune, changes, error, words):
    with pytest.raises(error, match=words):
        tune(**changes)
