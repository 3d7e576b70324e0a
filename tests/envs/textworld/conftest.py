import pytest


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    """An empty cache, so that these tests always exercise the generators."""
    pytest.importorskip("jericho")
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MULLIGAN_CACHE", str(folder))
        yield folder
