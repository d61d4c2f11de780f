"""Step 5: feedback, the scores CSV and the class report."""
