import pytest

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.transports.ftp_listing import exact_time, read_list, read_mlsd
from catalog_crawler.crawling.transports.sessions import Node


@pytest.mark.parametrize(
    ("line", "node"),
    [
        ("-rw-r--r--   1 ftp  ftp   412 Feb 11 08:15 load 2 Mar 3 2020 x", Node("load 2 Mar 3 2020 x", size=412)),
        ("-rw-r--r--+  1 1001 412 Feb  1  2019  lead.csv", Node(" lead.csv", size=412)),
        ("-rw-r--r-- 1 a Domain Users 7 11 févr. 08:15 a.csv", Node("a.csv", size=7)),
        ("-rw-r--r-- 1 0 0 7 2025-02-11 08:15 a.csv", Node("a.csv", size=7)),
        ("drwxr-sr-x 2 0 0 4096 Feb 11 08:15 old", Node("old", "folder", 4096)),
        ("lrwxrwxrwx 1 0 0 5 Feb 11 08:15 latest.csv -> a.csv", Node("latest.csv", "link", 5)),
        ("03-14-25 09:05AM 412 load.csv", Node("load.csv", size=412)),
        ("03-14-2025  21:05     1,412 2 loads.csv", Node("2 loads.csv", size=1412)),
        ("03-14-25  09:05AM       <DIR>          old files", Node("old files", "folder")),
    ],
)
def test_list_lines(line, node):
    assert read_list(f"total 8\r\n{line}\r\n") == [node]


def test_mlsd_lines():
    lines = "type=cdir; /pub\r\nType=file;Size=4;Modify=19700101000001.5; a; b.csv\r\ntype=OS.unix=slink:/x; l\r\n"
    assert read_mlsd(lines) == [Node(".", "other"), Node("a; b.csv", "file", 4, 1.5), Node("l", "link")]


@pytest.mark.parametrize("read", [read_list, read_mlsd])
@pytest.mark.parametrize("line", ["load.csv", "size=4; load.csv", "<html>"])
def test_an_unknown_line_is_shown(read, line):
    with pytest.raises(TransferRefused, match=line):
        read(line)


@pytest.mark.parametrize("text", ["", "191000101000000", "20251399000000", "Feb 11 08:15"])
def test_only_an_exact_time_counts(text):
    assert exact_time(text) is None
