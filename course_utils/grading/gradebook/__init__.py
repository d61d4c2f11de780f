"""Step 4: scores go into nbgrader's gradebook, and come out of it."""
