import pytest

from tests.support.taxonomy import operator  # noqa: F401


@pytest.fixture
def notes(operator, request):  # noqa: F811
    return operator.graph("".join(filter(str.isalnum, request.node.name[5:]))[-40:])


@pytest.fixture
def write(tmp_path):
    """Writes files, given as text or bytes by path, and returns their folder."""

    def write(files):
        for name, content in files.items():
            (file := tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "docs"

    return write
