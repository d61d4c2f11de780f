"""What dependencies do on a bad day."""

import sqlite3

# More than any default page or limit of LangGraph's: search gives 10, list_namespaces 100.
MORE_THAN_A_PAGE = 130


class ServiceError(Exception):
    """A client library's own error, which no list of built-in exceptions names."""


def outages() -> list[Exception]:
    """One error of each family, so that no narrow `except` goes unnoticed."""
    return [
        ConnectionError("The connection was reset."),
        TimeoutError("No answer came in time."),
        OSError("The disk is full."),
        RuntimeError("The client is closed."),
        ValueError("The reply is not JSON."),
        KeyError("status"),
        sqlite3.OperationalError("database is locked"),
        ServiceError("The service answered 503."),
    ]
