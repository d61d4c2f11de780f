"""The process that runs one student's notebook.

`launcher` is the grader's end. The other modules run in the kernel, and import no nbgrader.
"""
