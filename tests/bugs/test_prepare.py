import hashlib
from collections import Counter

import polars
import pytest

from tests.bugs.programs import doubling
from vtc.records.editions import find_edition
from vtc.tasks.bugs import classes, contests, prepare
from vtc.tasks.bugs.judge import Limits, Run, Status, _processor

pytestmark = pytest.mark.usefixtures("shared_binaries")
RIGHT = [doubling(), doubling(";"), doubling(";;")]
WRONG = [doubling(f"if ({when}) n++") for when in ("n == 1", "n == 2", "n == 1 || n > 200")]


def doubled(numbers):
    return {"input": [f"{n}\n" for n in numbers], "output": [f"{2 * n}\n" for n in numbers]}


def solutions(sources, language=2):
    return {"language": [language] * len(sources), "solution": sources}


def row(name="p", accepted=RIGHT, incorrect=(*WRONG, "not C++", RIGHT[0]), **columns):
    return {
        "name": name,
        "description": "Double it.",
        "public_tests": doubled([1]),
        "private_tests": doubled([2]),
        "generated_tests": doubled([3]),
        "solutions": solutions(list(accepted)),
        "incorrect_solutions": solutions(list(incorrect)),
        "time_limit": {"seconds": 1, "nanos": 500_000_000},
        "memory_limit_bytes": 64_000_000,
        "input_file": "",
        "output_file": "",
    } | columns


@pytest.fixture
def prepare_rows(vtc, tmp_path):
    def run(rows, *settings):
        polars.DataFrame(rows, infer_schema_length=None).write_parquet(tmp_path / "p.parquet")
        own = ("edition=own", "source=p.parquet", "executor.workers=1")
        return vtc("prepare", "bugs", *own, *settings, "--format=json")

    return run


def frozen(name="p"):
    return find_edition("bugs", "own").instances[name].data


@pytest.mark.slow
def test_the_sample_is_rebuilt_as_it_is_bundled(vtc):
    result = vtc("prepare", "bugs", "edition=sample", "--format=json")
    # One class for each program, but for the two that its comments say look alike.
    assert [(r["references"], r["classes"]) for r in result.rows] == [(3, 4), (3, 5), (3, 5)]
    assert "equals the bundled sample edition" in result.err


def test_programs_with_one_pattern_of_failures_are_one_class(prepare_rows):
    result = prepare_rows([row("1575_A. Sorting, Again"), row(time_limit=None)])
    assert result.rows[0] == {"instance": "1575_A", "references": 3, "classes": 2}
    assert list(frozen()["classes"].values()) == [[WRONG[0], WRONG[2]], [WRONG[1]]]
    assert (frozen("1575_A")["limits"]["seconds"], frozen()["limits"]["seconds"]) == (2.5, 6)
    assert frozen()["limits"]["memory_bytes"] == 64_000_000
    assert "incorrect, but does not compile: 2\n" in result.err
    assert "incorrect, but passes the probe: 2\n" in result.err


def test_every_dropped_problem_is_named_with_its_reason(prepare_rows):
    no_tests = dict.fromkeys(("public_tests", "private_tests", "generated_tests"), doubled([]))
    dropped = {
        "needs file I/O (2): in, out": [row("in", input_file="a"), row("out", output_file="b")],
        "has an image (1): image": [row("image", description="See <image>.")],
        "fewer than 3 accepted C++ programs (2): two, java": [
            row("two", RIGHT[:2]),
            row("java", solutions=solutions(RIGHT, language=4)),
        ],
        "fewer than 5 incorrect C++ programs (1): four": [row("four", incorrect=WRONG + RIGHT[:1])],
        "no stored test (1): none": [row("none", **no_tests)],
        "fewer than 3 accepted programs pass the probe (1): sixth": [
            row("sixth", RIGHT[:2] + WRONG + RIGHT[2:])
        ],
        "no incorrect program fails the probe (1): right": [row("right", incorrect=RIGHT * 2)],
    }
    result = prepare_rows([row(), *(each for rows in dropped.values() for each in rows)])
    assert [each["instance"] for each in result.rows] == ["p"]
    assert [line for line in result.err.splitlines() if line.startswith("Dropped")] == [
        f"Dropped, {reason}" for reason in dropped
    ]


def test_named_problems_that_do_not_qualify_are_explained_and_the_rest_kept(
    prepare_rows, monkeypatch
):
    returned, original = [], prepare.prepare
    monkeypatch.setattr(prepare, "prepare", lambda *a: returned.append(original(*a)) or returned[0])
    rows = [row(), row("other"), row("in", input_file="a"), row("right", incorrect=RIGHT * 2)]
    prepare_rows(rows, "instances=[in,p,right]")
    assert [instance.id for instance in returned[0].instances] == ["p"]
    assert returned[0].notes[:2] == [
        "Dropped, needs file I/O (1): in",
        "Dropped, no incorrect program fails the probe (1): right",
    ]


def test_a_program_that_needs_cpp20_is_not_left_out(prepare_rows):
    newer = "#include <bit>\n" + doubling("n += std::popcount((unsigned)n) == 2")
    result = prepare_rows([row(incorrect=[*WRONG, newer, "not C++"])])
    assert frozen()["classes"]["class-3"] == [newer]
    assert "incorrect, but does not compile: 1\n" in result.err


def test_the_probe_is_the_first_eighty_tests(prepare_rows):
    last, after = (doubling(f"if (n == {n}) n++") for n in (80, 81))
    incorrect = [after, last, *WRONG]
    prepare_rows([row(incorrect=incorrect, generated_tests=doubled(range(3, 100)))])
    assert list(frozen()["classes"].values()) == [[last], [WRONG[0], WRONG[2]], [WRONG[1]]]


def test_a_program_whose_verdicts_do_not_repeat_is_left_out(prepare_rows, monkeypatch):
    run, runs = classes.Judge.run, Counter()

    def flaky(judge, program, stdin, limits):
        runs[program, stdin] += 1
        unlucky = runs[program, stdin] > 1 and program.source == WRONG[1]
        return Run(Status.CRASHED) if unlucky else run(judge, program, stdin, limits)

    monkeypatch.setattr(classes.Judge, "run", flaky)
    assert "its verdicts do not repeat: 1" in prepare_rows([row()]).err
    assert list(frozen()["classes"].values()) == [[WRONG[0], WRONG[2]]]


def test_a_program_for_another_processor_drops_its_problem_not_its_class(prepare_rows, monkeypatch):
    monkeypatch.setattr(_processor, "_has_lzcnt", lambda: False)
    special = f'#pragma GCC target("lzcnt")\n{WRONG[1]} // never cached'
    result = prepare_rows([row(), row("x86", incorrect=[*WRONG, WRONG[0], special])])
    assert "Dropped, a program needs another processor (1): x86" in result.err


def test_an_interrupted_run_goes_on_where_it_was(prepare_rows, monkeypatch):
    derived = []

    def derive(problem, judge):
        derived.append(problem.id)
        if derived == ["a", "b"]:
            raise KeyboardInterrupt
        return classes.derive(problem, judge)

    monkeypatch.setattr(prepare, "derive", derive)
    assert prepare_rows([row("a"), row("b")]).code != 0
    assert len(prepare_rows([row("a"), row("b")]).rows) == 2
    assert derived == ["a", "b", "b"]


@pytest.mark.parametrize(
    ("rows", "setting", "message"),
    [
        ([row(), row()], "instances=[p]", "row 2: A second problem has the id 'p'"),
        ([row()], "instances=[q]", "The source has no problem 'q'"),
        ([row()], "edition=paper", "is not the pinned valid and test splits"),
        ([row()], "source=nowhere", "neither a file nor a folder"),
        ([{"name": "p"}], "instances=[p]", "lacks the columns description"),
        ([row(input_file="a")], "instances=[p]", "Dropped, needs file I/O (1): p"),
        (
            [row(public_tests={"input": ["1", "2"], "output": ["2"]})],
            "instances=[p]",
            "its lists must be equally long",
        ),
    ],
)
def test_a_bad_source_is_refused(prepare_rows, rows, setting, message):
    result = prepare_rows(rows, setting)
    assert (result.code, message in result.err) == (2, True)


def test_another_kind_of_file_is_refused(vtc, tmp_path):
    (tmp_path / "p.parquet").write_text("name,description\n" * 9)
    result = vtc("prepare", "bugs", "edition=own", "source=p.parquet")
    assert (result.code, "p.parquet: This is not a Parquet file" in result.err) == (2, True)


def test_the_paper_edition_downloads_two_splits_at_the_pinned_revision(
    vtc, file_server, monkeypatch
):
    served, address = file_server
    folder = served / f"datasets/deepmind/code_contests/resolve/{contests.REVISION}/data"
    folder.mkdir(parents=True)
    (folder / "train-00000-of-00039.parquet").write_text("never read")
    for name in contests.PINNED:
        polars.DataFrame([row(name.partition("-")[0])]).write_parquet(folder / name)
    monkeypatch.setenv("HF_ENDPOINT", address)
    assert "SHA256" in vtc("prepare", "bugs").err

    for name in contests.PINNED:
        digest = hashlib.sha256((folder / name).read_bytes()).hexdigest()
        monkeypatch.setitem(contests.PINNED, name, digest)
    for source in ([], [f"source={served}"]):
        result = vtc("prepare", "bugs", *source, "executor.workers=1", "--format=json")
        assert {each["instance"] for each in result.rows} == {"valid", "test"}
        assert "2 kept with 4 classes; the paper has 188 problems and 6,422 classes" in result.err


@pytest.mark.real_data
def test_real_problems_give_the_counts_of_an_independent_run(vtc, shared):
    source = shared / "data/bugs/codecontests_valid.parquet"
    problems = contests.read_problems([source])
    assert (len(problems), Counter(map(classes.static_objection, problems))[None]) == (105, 49)
    assert {problem.limits for problem in problems} == {Limits(3, 256_000_000)}
    chosen = ("edition=real", f"source={source}", "instances=[valid-8,valid-14]")
    rows = vtc("prepare", "bugs", *chosen, "--format=json").rows
    assert [(row["instance"], row["classes"]) for row in rows] == [("valid-8", 9), ("valid-14", 8)]
