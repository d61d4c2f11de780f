"""nbgrader plug-ins and the class grader. Nothing that a student imports loads this."""
