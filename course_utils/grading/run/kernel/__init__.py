"""A kernel is the process that runs one notebook. The server is the process that forks kernels.

`launcher` is the grader's end. The other modules run in the kernel, and import no nbgrader.
"""
