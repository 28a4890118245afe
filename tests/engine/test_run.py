import io
import zipfile

from tests.support import field

FIELDS = [field("berth", required=True), field("depth_m", "decimal(6,2)", range=[0, 40], required=True)]
DEPTHS = "berth,depth_m\n" + "".join(f"B{n},{10 + n}.25\n" for n in range(10))


def test_same_bytes_are_published_once(site, space):
    space.add("depths", site.serve("/d.csv", DEPTHS), FIELDS)
    first, second = space.run("depths"), space.run("depths")
    assert (first["state"], second["state"], second["same_as"]) == ("published", "unchanged", first["run_id"])
    assert space.export("depths")[1] == {"berth": "B1", "depth_m": "11.25"}
    assert len(space.curated("depths")) == 10


def test_bytes_that_return_to_an_earlier_state_are_published_again(site, space):
    space.add("depths", f"{site.url}/d.csv", FIELDS)
    for body in (DEPTHS, DEPTHS + "B10,1.00\n", DEPTHS):
        site.serve("/d.csv", body)
        assert space.run("depths")["state"] == "published"
    assert len(space.export("depths")) == 10


def test_empty_result_after_rows_is_held_unless_the_entry_allows_it(site, space):
    url = site.serve("/d.csv", DEPTHS)
    space.add("depths", url, FIELDS)
    space.run("depths")
    site.serve("/d.csv", "berth,depth_m\n")
    for _ in range(2):
        run = space.run("depths")
        assert run["state"] == "quarantined" and "allow_empty" in run["diagnosis"]
    assert len(space.export("depths")) == 10
    space.add("depths", url, FIELDS, checks={"allow_empty": True})
    assert space.run("depths")["state"] == "published" and space.export("depths") == []


def test_notice_in_place_of_the_file_is_held_and_a_later_run_tries_again(site, space):
    space.add("depths", site.serve("/day.zip", "<p>Come back later</p>", headers={"ETag": "1"}), FIELDS)
    run = space.run("depths")
    assert run["state"] == "quarantined" and "HTML came instead of the zip" in run["diagnosis"]
    assert not space.curated("depths")
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        writer.writestr("day.csv", DEPTHS)
    site.serve("/day.zip", archive.getvalue())
    assert space.run("depths")["records"] == 10
    assert site.pages_visited[1].headers["If-None-Match"] is None


def test_approved_version_runs_while_the_file_is_edited(site, space, caplog):
    space.add("depths", site.serve("/d.csv", DEPTHS), FIELDS)
    space.add("depths", f"{site.url}/elsewhere.csv", FIELDS, approve=False)
    assert space.run("depths")["records"] == 10 and "edited since approval" in caplog.text


def test_the_same_bytes_under_another_name_are_new_where_a_field_reads_the_name(site, space):
    space.add("s", f"{site.url}/latest", [field("n", "int"), field("file", extract="file_name")])
    for name, state in (("mon.csv", "published"), ("mon.csv", "unchanged"), ("tue.csv", "published")):
        site.serve("/latest", "n\n1\n", headers={"Content-Disposition": f"attachment; filename={name}"})
        assert space.run("s")["state"] == state
