import pytest


@pytest.fixture
def saved(tmp_path):
    """Saves bytes as a log and gives its path."""

    def save(data, name="log"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save
