import pytest


@pytest.fixture
def journal(tmp_path_factory, monkeypatch):
    """The folder of unfinished work, which is this test's own."""
    folder = tmp_path_factory.mktemp("unfinished")
    monkeypatch.setattr("fusekit.bench.journal.journal_folder", lambda: folder)
    return folder
