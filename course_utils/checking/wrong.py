"""How a judge says that an answer is wrong."""


class Wrong(Exception):
    """A diagnosis, and rows of text to show above it, such as `expected=` and `got=`.

    A `given=` row replaces the one made from the case.
    """

    def __init__(self, diagnosis: str, **rows: str) -> None:
        super().__init__(diagnosis)
        self.diagnosis = diagnosis
        self.rows = rows
