import pytest


@pytest.fixture
def cnf(tmp_path):
    def write(text):
        (tmp_path / "f.cnf").write_text(text)
        return tmp_path / "f.cnf"

    return write
