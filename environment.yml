name: langgraph-course
channels:
  - conda-forge
dependencies:
  # An exact version, because Binder does not understand a range.
  - python=3.14
  - pip
  # pyproject.toml brings jupyterlab, nbgrader, langgraph, langchain-openai, nbval, ipywidgets and
  # python-dotenv, and jupyter-server-proxy for the lessons' web pages. They come through pip
  # because conda-forge's langgraph lags behind.
  - pip:
      - -e .
