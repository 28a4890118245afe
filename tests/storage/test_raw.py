import pytest

from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.storage.raw import MANIFEST, RawFile, RawFolder, sha256_of


@pytest.mark.parametrize(
    ("path", "name"),
    [("/a/Day.CSV?x=.exe", "000007.csv"), ("/..%2f..%2fmanifest", "000007"), ("/a." + "x" * 300, "000007")],
)
def test_publisher_does_not_choose_the_files_name(tmp_path, path, name):
    assert RawFolder(tmp_path).place_for(7, f"http://a.example{path}") == tmp_path / name


def test_manifest_gives_back_its_files_and_shows_an_altered_body(tmp_path):
    folder, url = RawFolder(tmp_path), "http://a.example/d.csv"
    (place := folder.place_for(1, url)).write_text("n\n1\n")
    file = RawFile(place, url, url, sha256_of(place), 4)
    folder.seal([file], complete=True)
    assert folder.files() == [file]
    file.verify()
    place.write_text("n\n2\n")
    with pytest.raises(CatalogCrawlerError, match="altered"):
        file.verify()


@pytest.mark.parametrize(("content", "said"), [("", "damaged"), ("[]", "damaged"), ('{"format_version": 99}', "newer")])
def test_manifest_that_cannot_be_read_is_named(tmp_path, content, said):
    (tmp_path / MANIFEST).write_text(content)
    with pytest.raises(CatalogCrawlerError, match=said):
        RawFolder(tmp_path).files()
