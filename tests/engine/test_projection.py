from tests.support import field


def test_an_hour_with_no_measurement_is_still_a_record(space):
    day = {"strategy": "constant", "value": "2026-07-01"}
    fields = [field("at", "timestamp", tz="UTC", extract=day, hour_ending="hour"), field("mw", "int")]
    rows = space.preview("hour,mw\n1,40\n2,\n3,42\n", fields).rows
    assert [(row["at"][11:16], row["mw"]) for row in rows] == [("00:00", 40), ("01:00", None), ("02:00", 42)]


def test_a_file_that_lacks_every_field_is_held_though_none_is_required(space):
    done = space.preview("port,tide\nLisbon,2.1\n", [field("berth"), field("depth", "float")])
    assert done.code == 3 and 'no column "berth"' in done.err
