import textwrap

import pytest


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """In place of the user's own, where `encode` keeps models."""
    folder = tmp_path_factory.mktemp("data")
    monkeypatch.setattr("annealab.codec.catalogue.user_data_path", lambda name: folder / name)
    return folder


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes dedented text to a file in the test's directory, and returns its path."""

    def write_text(text, name="mine.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))
        return tmp_path / name

    return write_text
