"""Step 6: scores and feedback, as files that Canvas and Moodle take back."""
