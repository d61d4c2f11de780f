"""Real lessons with random ordinary edits: the grader against a plain run from top to bottom."""

from random import Random

import nbformat
import pytest
from nbclient import NotebookClient

from course_utils.grading.grader import module_seed
from course_utils.grading.run.classroom import grade_class
from course_utils.notebook.cells import role
from course_utils.notebook.metadata import read_notes
from course_utils.notebook.results import saved_results
from tests.grading.small_course import MODULE, SmallCourse
from tests.lessons import LESSONS, TASKS


class Edit:
    """Each method edits one exercise of an answered copy."""

    def __init__(self, copy, task, rng):
        self.copy, self.task, self.rng = copy, task, rng
        self.id, self.test = task.id, f"{task.id}-check"
        self.check = task.check_cell["source"]
        self.name = self.check.rstrip(")").split(", ")[-1]
        self.wrong = f"def {self.name}(*args, **kwargs):\n    return 0"

    def code(self):
        return [it for it in self.copy.cells if it["cell_type"] == "code" and not role(it)]

    def above_the_answer(self, line):
        self.copy.set(self.id, f"{line}\n{self.task.reference}")

    def reads_a_key(self):
        first = self.code()[0]
        first["source"] = f"import os\nKEY = os.environ['MY_KEY']\nKEY[0]\n{first['source']}"

    def imports_own_package(self):
        self.above_the_answer("import only_at_home\nprint(only_at_home.VERSION)")

    def asks_the_shell(self):
        self.above_the_answer("said = !echo hello\nprint(said[0])")

    def leaves_the_solution_call(self):
        self.above_the_answer(f"solution({self.id!r})")

    def renames(self):
        self.copy.set(self.id, f"{self.task.reference}\nmine = {self.name}\ndel {self.name}")
        self.copy.set(self.test, f"check({self.id!r}, mine)")

    def fixes_below(self):
        self.copy.set(self.id, self.wrong)
        self.copy.add(self.check, after=self.test).add(self.task.reference, after=self.test)

    def fixes_below_and_does_not_check(self):
        self.copy.set(self.id, self.wrong).add(self.task.reference, after=self.test)

    def checks_in_the_answer(self):
        self.copy.set(self.id, f"{self.task.reference}\n{self.check}").delete(self.test)

    def answers_in_a_new_cell(self):
        self.copy.set(self.id, self.task.starter).add(self.task.reference, after=self.id)

    def leaves_it_blank(self):
        self.copy.set(self.id, self.task.starter)

    def answers_wrongly(self):
        self.copy.set(self.id, self.wrong)

    def copies_the_check(self):
        self.copy.copy(self.test)

    def displays_a_lot(self):
        self.copy.add("for n in range(300):\n    display('')", after=self.id)

    def changes_a_cell(self):
        self.rng.choice(self.code())["source"] += "\n# Why is that?"

    # After one of these, the grader may not be able to know.
    def risks_a_mistake_above(self):
        self.above_the_answer("print(1 / 0)")

    def risks_a_syntax_error(self):
        self.above_the_answer("print('unfinished'")

    def risks_a_key_in_a_call(self):
        self.above_the_answer("import os\nlen(os.environ.get('MY_KEY'))")

    def risks_a_later_try(self):
        self.copy.add(f"{self.wrong}\n{self.check}", after=self.test)

    def risks_a_scratch_cell(self):
        self.copy.add(self.rng.choice(["undefined", "def (", "[][0]\nx = 1"]), after=self.id)

    def risks_hiding_a_name(self):
        self.copy.add(f"{self.name} = None", after=self.id)


EDITS = [it for it in list(vars(Edit)) if it[0] != "_" and it not in ("code", "above_the_answer")]


def run_at_home(copy, home, seed):
    notebook = nbformat.reads(copy.text(), 4)
    environment = {"MY_KEY": "made-up", "LGCOURSE_SEED": seed, "COURSE_MODEL": "offline"}
    client = NotebookClient(notebook, allow_errors=True, timeout=300)
    return client.execute(cwd=str(home), env=environment | {"PYTHONPATH": str(home)})


def last_scores(cells):
    found = {it["exercise"]: it["score"] for cell in cells for it in saved_results(cell)}
    return {exercise: score for exercise, score in found.items() if score}


@pytest.mark.parametrize(
    ("lessons", "seeds"),
    [(LESSONS[:1], range(2)), pytest.param(LESSONS[:7], range(2, 16), marks=pytest.mark.release)],
    ids=["few", "many"],
)
@pytest.mark.slow
def test_score_is_what_the_notebook_earns_at_home_or_needs_a_look(tmp_path, lessons, seeds):
    course = SmallCourse(tmp_path / "course")
    course.teach(lessons)
    (home := tmp_path / "home").mkdir()
    (home / "only_at_home.py").write_text("VERSION = 1")
    cases = {}
    for seed in seeds:
        rng = Random(seed)
        lesson = rng.choice(lessons)
        copy, tasks = course.answered(lesson.stem), [it for it in TASKS if it.lesson == lesson]
        # Every other student makes only the edits that leave the grader no room for doubt.
        edits = rng.sample([it for it in EDITS if seed % 2 or "risks" not in it], len(tasks))
        for task, edit in zip(tasks, edits, strict=True):
            getattr(Edit(copy, task, rng), edit)()
        ran = run_at_home(copy, home, module_seed(course.root, MODULE))
        course.hand_in(f"{seed} saved", {lesson.name: nbformat.writes(ran)})
        course.hand_in(f"{seed} cleared", copy)
        cases[seed] = lesson.stem, edits, last_scores(ran.cells)
    grade_class(course.root, MODULE)
    for seed, (lesson, edits, at_home) in cases.items():
        for student in (f"{seed} saved", f"{seed} cleared"):
            notebook = course.graded(student, lesson)
            graded = last_scores(cell for cell in notebook["cells"] if role(cell) == "test")
            looks = [note["text"] for note in read_notes(notebook) if note["needs_look"]]
            if seed % 2:
                assert graded == at_home or looks, (student, lesson, edits)
            else:
                assert graded == at_home, (student, lesson, edits)
                assert "cleared" in student or not looks, (student, lesson, edits)
