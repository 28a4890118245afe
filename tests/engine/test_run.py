from tests.support import field

FIELDS = [field("berth", required=True), field("depth_m", "decimal(6,2)", range=[0, 40], required=True)]
DEPTHS = "berth,depth_m\n" + "".join(f"B{n},{10 + n}.25\n" for n in range(10))


def test_same_bytes_are_published_once(site, space):
    space.add("depths", site.serve("/d.csv", DEPTHS), FIELDS)
    first, second = space.run("depths"), space.run("depths")
    assert (first["state"], second["state"], second["same_as"]) == ("published", "unchanged", first["run_id"])
    assert space.export("depths")[1] == {"berth": "B1", "depth_m": "11.25"}
    assert len(space.curated("depths")) == 10
