"""Every check, against its reference answer, its starter and the catalogue."""

import re
from copy import copy
from unittest.mock import ANY, MagicMock

import pytest

from course_utils.checking import run_check
from course_utils.exercises import find_exercise, modules_by_id
from tests.catalogue import entries, harmless_mutants
from tests.lessons import TASKS
from tests.mutants import mutants

each_task = pytest.mark.parametrize("task", TASKS, ids=str)


def judge(task, answer, seed="public"):
    return run_check(find_exercise(task.id), answer, seed)


def failures(task, answer, seed="public"):
    """The criteria are judged one by one, so that a test can stop early."""
    whole = find_exercise(task.id)
    for criterion in whole.criteria:
        part = copy(whole)
        part.criteria = [criterion]
        if (verdict := run_check(part, answer, seed).verdicts[0]).diagnosis:
            yield verdict


def passes(task, answer, seed="public"):
    return not any(failures(task, answer, seed))


def catalogued(wrong):
    """The quick run has each exercise's first wrong answer."""
    return [
        pytest.param(task, entry, id=f"{task}-{entry.name}", marks=marks)
        for task in TASKS
        for place, entry in enumerate(it for it in entries(task.id) if bool(it.diagnosis) == wrong)
        for marks in [() if wrong and place == 0 else pytest.mark.slow]
    ]


def test_each_exercise_stands_in_one_lesson():
    assert sorted(task.id for task in TASKS) == sorted(modules_by_id())


@each_task
def test_reference_earns_full_marks(task):
    result = judge(task, task.load(task.reference), "not the seed of the stored outputs")
    assert result.status == "passed", result.feedback
    assert result.score == task.check_cell["metadata"]["nbgrader"]["points"]


@each_task
def test_starter_is_not_attempted(task):
    result = judge(task, task.load(task.starter))
    assert (result.status, result.score) == ("not_attempted", 0), result.feedback


@pytest.mark.parametrize("task", [t for t in TASKS if "Delete this line" in t.reference], ids=str)
def test_broken_code_earns_nothing_until_it_is_fixed(task):
    broken = re.sub(r".*Delete this line.*\n", "", task.starter)
    result = judge(task, task.load(broken))
    assert (result.status, result.score) == ("failed", 0), result.feedback


@each_task
@pytest.mark.parametrize(
    "answer",
    [None, lambda *args, **kwargs: None, lambda *args, **kwargs: ANY, MagicMock(return_value=ANY)],
    ids=["none", "idle", "wildcard", "mock"],
)
def test_doing_nothing_earns_nothing(task, answer):
    assert judge(task, answer).score == 0


@pytest.mark.parametrize(("task", "entry"), catalogued(wrong=False))
def test_other_right_answer_passes(task, entry):
    result = judge(task, entry.answer)
    assert result.status == "passed", result.feedback


@pytest.mark.parametrize(("task", "entry"), catalogued(wrong=True))
def test_wrong_answer_gets_its_diagnosis(task, entry):
    found = next((v for v in failures(task, entry.answer) if entry.diagnosis in v.diagnosis), None)
    assert found and not found.unwritten, judge(task, entry.answer).feedback
    others = {other.diagnosis for other in entries(task.id)} - {entry.diagnosis, None}
    assert not [words for words in others if words in found.diagnosis], (
        "two names for one diagnosis"
    )


@each_task
def test_exercise_is_complete(task):
    exercise = find_exercise(task.id)
    diagnoses = {entry.diagnosis for entry in entries(task.id)}
    assert None in diagnoses, "the catalogue needs a right answer unlike the reference"
    assert len(diagnoses - {None}) >= 4
    assert len(exercise.hints) >= 2
    assert any(c.cases("one") != c.cases("two") for c in exercise.criteria), "no generated cases"


@pytest.mark.release
@each_task
def test_mutants_of_the_reference_lose_points(task):
    assert passes(task, task.load(task.reference))
    survivors = set()
    for description, source in mutants(task.reference):
        try:
            answer = task.load(source)
        except Exception:
            continue  # The cell itself fails, which earns nothing.
        if passes(task, answer):
            survivors.add(description)
    assert survivors == set(harmless_mutants(task.id))


@pytest.mark.release
@each_task
def test_no_seed_passes_a_wrong_answer(task):
    for entry in entries(task.id):
        for seed in ("one", "two") if entry.diagnosis else ():
            assert not passes(task, entry.answer, seed), entry.name


@pytest.mark.release
@each_task
def test_no_seed_refuses_a_right_answer(task):
    answers = [task.load(task.reference), *(e.answer for e in entries(task.id) if not e.diagnosis)]
    for seed in range(8):
        for answer in answers:
            result = judge(task, answer, str(seed))
            assert result.status == "passed", result.feedback
