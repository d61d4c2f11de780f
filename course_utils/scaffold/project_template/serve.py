"""Runs `langgraph dev` in the current folder, so that it contacts no other machine by itself.

Options are passed on, as in: python serve.py --port 2025
"""

import os
import sys
from importlib.util import find_spec

SERVER = '"langgraph-cli[inmem]==0.4.40" "langgraph-api[inmem]==0.20.8"'

if __name__ == "__main__":
    if not find_spec("langgraph_api_core_bin"):
        sys.exit(f"The server is not installed. Run: python -m pip install {SERVER}")
    # A LangSmith key turns tracing on. Only one in .env should, and not one left in the shell.
    for name in list(os.environ):
        if name.startswith(("LANGSMITH_", "LANGCHAIN_", "LANGGRAPH_CLOUD_")):
            del os.environ[name]
    # The command reads the first of these before it reads .env.
    os.environ["LANGGRAPH_CLI_NO_ANALYTICS"] = "1"
    os.environ["LANGGRAPH_NO_VERSION_CHECK"] = "true"

    from langgraph_cli.cli import cli

    cli(["dev", "--no-browser", *sys.argv[1:]])
