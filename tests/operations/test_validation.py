import pytest

from tests.support import field

ENTRY = "name: tides\nowner: équipe\ntransport: {url: 'https://port.example/t'}\ncontainer: csv\nschema_ref: tides@v1\n"
CONTRACT = "schema: tides@v1\nfields:\n  - {name: at, type: timestamp, tz: UTC}\n"


def check(space, entry=ENTRY, contract=CONTRACT, *arguments):
    space.write("catalog/tides.yaml", entry)
    space.write("schemas/tides@v1.yaml", contract)
    return space.cli("check", *arguments)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_may_be_saved_as_windows_does(space, encoding):
    assert check(space, ENTRY.replace("\n", "\r\n").encode(encoding)).code == 0
    wrong = check(space, ENTRY.replace("\n", "\r\n").replace("csv", "cvs").encode(encoding))
    assert wrong.err.startswith("catalog/tides.yaml:4: container: ")
    assert not (space.home / "data").exists()


@pytest.mark.parametrize(
    ("entry", "contract", "start"),
    [
        (ENTRY.encode("cp1252"), CONTRACT, "catalog/tides.yaml:2: the file is not UTF-8"),
        ("", CONTRACT, "catalog/tides.yaml:1: name: is missing"),
        (ENTRY.replace("name: tides", "name: tide"), CONTRACT, "catalog/tides.yaml:1: name: "),
        (ENTRY.replace("@v1", "@v2"), CONTRACT, "catalog/tides.yaml:5: schema_ref: there is no schemas/tides@v2"),
        (ENTRY.replace("tides@", "../tides@"), CONTRACT, "catalog/tides.yaml:5: schema_ref: "),
        (ENTRY + "fields: {att: {tz: UTC}}", CONTRACT, "catalog/tides.yaml:6: fields.att: "),
        (ENTRY + "fields: {at: {decimal_mark: ','}}", CONTRACT, "catalog/tides.yaml:6: fields.at.decimal_mark: "),
        (ENTRY, CONTRACT.replace("@v1", "@v2"), "schemas/tides@v1.yaml:1: schema: "),
        (ENTRY, CONTRACT.replace("UTC", "source_local"), "schemas/tides@v1.yaml:3: fields[0].tz: "),
        (ENTRY, CONTRACT.replace("tz: UTC", "extract: key"), "schemas/tides@v1.yaml:3: fields[0].extract: "),
        (ENTRY, CONTRACT + "key: [att]", "schemas/tides@v1.yaml:4: key[0]: "),
    ],
)
def test_files_that_do_not_agree(space, entry, contract, start):
    done = check(space, entry, contract)
    assert done.code == 2
    assert done.err.startswith(start)


def test_every_file_is_reported_once(space):
    space.write("policy.yaml", "denied_domain: [port.example]")
    space.write("schemas/unused@v1.yaml", "schema: unused@v1\nfields: []")
    mistakes = check(space, ENTRY, CONTRACT.replace("timestamp", "time"), "--json").json["mistakes"]
    assert [(m["path"], m["line"]) for m in mistakes] == [
        ("policy.yaml", 1),
        ("schemas/tides@v1.yaml", 3),
        ("schemas/unused@v1.yaml", 2),
    ]


def test_warnings_do_not_fail_the_check(space):
    join = {"kind": "join", "source": "tide", "on": {"a": "a"}, "take": ["b"]}
    space.add("levels", "https://port.example/l", [field("a")], steps=[join], approve=False)
    space.write("catalog/other.yml", "")
    done = check(space)
    assert done.code == 0
    assert 'steps[0].source: no such source. Did you mean "tides"?' in done.err
    assert "other.yml is not read" in done.err


def test_a_denied_domain_is_a_mistake(space):
    space.write("policy.yaml", "denied_domains: [example]")
    assert "catalog/tides.yaml:3: transport: port.example is under denied_domains" in check(space).err


def test_a_key_that_is_written_into_a_header_gets_a_warning_that_does_not_repeat_it(space):
    space.add(
        "s", "https://port.example/", [field("n")], transport={"headers": {"X-Api-Key": "hunter2"}}, approve=False
    )
    done = space.cli("check")
    assert done.code == 0 and "under auth" in done.err + done.out and "hunter2" not in done.err + done.out
