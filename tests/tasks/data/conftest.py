import pytest


@pytest.fixture
def write(tmp_path):
    """Saves lines, or bytes, as a file."""

    def write(content, name="data.txt", end="\n"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else (end.join(content) + end).encode())
        return path

    return write


@pytest.fixture
def rows():
    """A clean table of 30 rows below its header."""
    body = [
        [
            str(20 + i * 7 % 13),
            f"{1000 + i * 37.25:.2f}",
            ["red", "green", "blue"][i % 3],
            ["no", "yes"][i % 2],
        ]
        for i in range(30)
    ]
    return [["age", "pay", "colour", "bought"], *body]


@pytest.fixture
def table(write):
    """Saves rows as a delimited file."""
    return lambda rows, name="data.csv", separator=",": write([separator.join(row) for row in rows], name)
