import pytest

from leaguectl.results.reader import read_results


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_results(path, **options)

    path = tmp_path_factory.mktemp("results") / "results.csv"
    return read
