from course_utils.checking.kit.apps import SORRY

DONE, APOLOGY = ("done", {}), ("error", {"text": SORRY})
