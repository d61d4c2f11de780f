"""A module's results, from the gradebook and from one graded notebook at a time."""

from collections import defaultdict
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory

from course_utils.grading.course import student_folder, student_folders
from course_utils.grading.gradebook.copies import CopyFinder
from course_utils.grading.gradebook.hand_scores import HandScores
from course_utils.grading.gradebook.reading import read_scores
from course_utils.grading.intake.receipt import read_receipts
from course_utils.grading.intake.register import full_name
from course_utils.grading.reports.feedback import Feedback, feedback_on
from course_utils.grading.reports.tally import ExerciseTally, Remark, Student
from course_utils.notebook.cells import grade_id
from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import read_notes, was_not_handed_in


class Results:
    def __init__(self, course: CourseDirectory, module: str) -> None:
        self.course, self.module = course, module
        self.receipts = read_receipts(course, module)
        with Gradebook(course.db_url, course.course_id) as gradebook:
            assignment = gradebook.find_assignment(module)
            self.lessons = sorted(notebook.name for notebook in assignment.notebooks)
            self.has_due_date = assignment.duedate is not None
            self.points: float = assignment.max_score
            self.students = self._students(gradebook)
            self.scores = read_scores(gradebook, module)
            self._hand_scores = HandScores(course, module, gradebook)
        release = student_folder(course, course.release_directory, ".", module)
        self._released = {it: read_notebook(release / f"{it}.ipynb") for it in self.lessons}
        self._finder = CopyFinder(course, module)
        exercises: dict[tuple[str, str], ExerciseTally] = defaultdict(ExerciseTally)
        for student in self.students.values():
            for lesson in self.lessons if student.handed_in else []:
                self._count(student, lesson, exercises)
        # The sort is stable, so a lesson's exercises stay in the notebook's order.
        self.exercises = dict(sorted(exercises.items(), key=lambda item: item[0][0]))
        self.copies = self._finder.groups()

    def graded(self, student: str, lesson: str) -> Path | None:
        folder = student_folder(self.course, self.course.autograded_directory, student, self.module)
        path = folder / f"{lesson}.ipynb"
        return path if (student, lesson) in self.scores and path.exists() else None

    def feedback(self, student: str, lesson: str) -> Feedback | None:
        if not (path := self.graded(student, lesson)):
            return None
        score = self.scores[student, lesson]
        return feedback_on(read_notebook(path), self._released[lesson], student, lesson, score)

    def _students(self, gradebook: Gradebook) -> dict[str, Student]:
        """Everyone who handed this module in, or whom the gradebook knows."""
        submitted = student_folders(self.course, self.course.submitted_directory, self.module)
        students = {name: Student(name, "", "", handed_in=True) for name in submitted}
        for it in gradebook.students:
            students[it.id] = Student(
                it.id, full_name(it), it.lms_user_id or "", it.id in submitted
            )
        for submission in gradebook.assignment_submissions(self.module):
            students[submission.student_id].handed_in = True
            students[submission.student_id].late = submission.total_seconds_late > 0
        for name, receipt in self.receipts.items():
            student, author = students[name], receipt.author
            student.name = student.name or author.name
            student.lms_id = author.lms_id or student.lms_id
            student.late |= author.late and not receipt.timestamp
            student.looks += [Remark(f"On import: {problem}.") for problem in receipt.problems]
            for member in (students[it] for it in receipt.members if it in students and it != name):
                if member.handed_in:
                    member.looks.append(Remark(f"Their group {name} has handed in work too."))
                else:
                    member.group = student
        return dict(sorted(students.items(), key=lambda item: item[0].casefold()))

    def _count(
        self, student: Student, lesson: str, exercises: dict[tuple[str, str], ExerciseTally]
    ) -> None:
        """Count one notebook, for the student and for the class."""
        if not (path := self.graded(student.id, lesson)):
            student.complete = False
            student.looks.append(Remark(f"{lesson} could not be graded."))
            return
        notebook, score = read_notebook(path), self.scores[student.id, lesson]
        self._finder.add(student.id, lesson, notebook)
        for note in read_notes(notebook):
            remarks = student.looks if note["needs_look"] else student.repairs
            remarks.append(Remark(note["text"], lesson))
        doubts = self._hand_scores.doubts(student.id, lesson)
        if waiting := [name for name, mark in score.marks.items() if mark.score is None]:
            doubts.append(f"Give a score in Formgrader to: {', '.join(sorted(waiting))}.")
        if score.flagged:
            doubts.append("Flagged in Formgrader.")
        student.looks += [Remark(text, lesson) for text in doubts]
        student.penalty += score.penalty
        student.complete &= score.complete
        absent = was_not_handed_in(notebook)
        student.lacks_a_lesson |= absent
        for cell in notebook["cells"]:
            if (cell_id := grade_id(cell)) and (mark := score.marks.get(cell_id)):
                tally = exercises[lesson, cell_id]
                if mark.by_hand or not absent:
                    student.marks[lesson, cell_id] = mark
                    tally.add(mark, cell)
