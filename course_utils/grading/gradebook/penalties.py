"""Late penalties. They depend on the score, so a score given by hand changes them too."""

from nbgrader.api import Grade, Gradebook, SubmittedAssignment, SubmittedNotebook
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import func
from traitlets.config import Config


def outdated_penalties(
    gradebook: Gradebook, module: str, config: Config, student: str | None = None
) -> dict[SubmittedNotebook, float | None]:
    """The notebooks whose recorded penalty is not what the policy gives now, with what it gives."""
    policy = AssignLatePenalties(config=config)
    policy.init_plugin()
    rows = (
        gradebook.db.query(SubmittedNotebook, SubmittedAssignment)
        .join(SubmittedNotebook.assignment)
        .filter(SubmittedAssignment.assignment_id == gradebook.find_assignment(module).id)
    )
    if student:
        rows = rows.filter(SubmittedAssignment.student_id == student)
    # In one query, where each notebook's own `score` would read the whole table of grades.
    totals = rows.join(SubmittedNotebook.grades).group_by(SubmittedNotebook.id)
    scores = dict(totals.with_entities(SubmittedNotebook.id, func.sum(Grade.score)).all())
    outdated = {}
    for notebook, submission in rows:
        score, penalty = scores.get(notebook.id, 0.0), None
        if (late := submission.total_seconds_late) > 0:
            penalty = policy.plugin_inst.late_submission_penalty(submission.student_id, score, late)
        if penalty is not None:
            penalty = min(max(penalty, 0), score)
        if penalty != notebook.late_submission_penalty:
            outdated[notebook] = penalty
    return outdated


def settle_penalties(
    gradebook: Gradebook, module: str, config: Config, student: str | None = None
) -> None:
    for notebook, penalty in outdated_penalties(gradebook, module, config, student).items():
        notebook.late_submission_penalty = penalty
    gradebook.db.commit()
