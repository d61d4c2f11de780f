from course_utils.exercises.l12_serving_sse._shared import SORRY

DONE, APOLOGY = ("done", {}), ("error", {"text": SORRY})
