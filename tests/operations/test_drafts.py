import shutil

import pytest

from catalog_crawler.authoring.drafting.sketch import Question
from catalog_crawler.operations import approval, drafts, lifecycle, patches
from catalog_crawler.operations.admission import NotAllowed
from catalog_crawler.operations.agent_limits import require_public
from catalog_crawler.spec.errors import InvalidDocument, InvalidRequest
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage import editing
from catalog_crawler.storage.workspace import Workspace

ENTRY = """\
# Read with care.
name: depths
owner: unassigned  # who is told
transport: {url: "http://127.0.0.1:9/depths.csv"}
container: csv
schema_ref: depths@v1
"""
CONTRACTS = {"depths@v1": "schema: depths@v1\nfields:\n  - {name: berth, type: string}\n"}
HOURLY = "description: hourly\n"


@pytest.fixture
def workspace(space):
    space.write("policy.yaml", "allow_private_hosts: [127.0.0.1]\n")
    found = Workspace(space.home)
    yield found
    found.ledger.database.close()


def submit(workspace, entry=ENTRY, by="proposer", **options):
    return drafts.submit(workspace, entry, CONTRACTS, by=by, **options)


def entry_file(space):
    return space.home / "catalog/depths.yaml"


def waiting(space):
    return [draft["id"] for draft in space.cli("drafts", "--json").json]


def test_a_persons_draft_is_edited_as_files_and_runs_only_once_approved(space, workspace, site):
    url = site.serve("/depths.csv", "berth\nNorth\n")
    sample, asked = drafts.Sample("depths.csv", b"berth\n\0"), [Question("timezone", "Which zone?")]
    first = submit(workspace, to_files=True, sample=sample, questions=asked, fixture={"000001": b"x"})
    assert drafts.sample_of(workspace, first) == sample
    assert (space.home / "catalog/fixtures/depths/000001").read_bytes() == b"x"
    entry_file(space).write_text(ENTRY.replace("http://127.0.0.1:9/depths.csv", url))

    shown = space.cli("diff", "depths")
    assert url in shown.out
    assert "Which zone?" in shown.err
    assert (waiting(space), space.cli("run", "depths").code, site.visits) == ([first.id], 2, [])
    stale = space.cli("approve", "depths", "--by", "approver", "--revision", first.revision)
    assert (stale.code, "has changed since" in stale.err) == (2, True)

    assert space.cli("approve", "depths", "--by", "approver", "--owner", "Port: ops").code == 0
    assert 'owner: "Port: ops"  # who is told\n' in entry_file(space).read_text()
    assert (waiting(space), space.run("depths")["records"]) == ([], 1)
    assert space.cli("list", "--json").json[0]["status"] == "approved"
    events = space.cli("history", "depths", "--json").json
    assert [(e["action"], e["by"], e["draft"]) for e in events] == [
        ("approve", "approver", first.id),
        ("propose", "proposer", first.id),
    ]


def test_proposing_again_replaces_only_what_nobody_touched(space, workspace):
    submit(workspace, to_files=True)
    second = submit(workspace, ENTRY + HOURLY, to_files=True)
    assert (waiting(space), entry_file(space).read_text()) == ([second.id], ENTRY + HOURLY)
    with pytest.raises(drafts.Conflict, match="left as it is"):
        submit(workspace, to_files=True, by="another")
    entry_file(space).write_text(mine := ENTRY + "# mine\n")
    with pytest.raises(drafts.Conflict, match="left as it is"):
        submit(workspace, to_files=True)
    entry_file(space).unlink()
    space.write("schemas/depths@v1.yaml", mine)
    with pytest.raises(drafts.Conflict, match="schemas/depths@v1"):
        submit(workspace, to_files=True)
    assert (space.home / "schemas/depths@v1.yaml").read_text() == mine


def test_an_agents_draft_waits_in_the_ledger_for_a_person(space, workspace):
    space.write("policy.yaml", "allow_private_hosts: [127.0.0.1]\napprovals: {agents: [Helper]}\n")
    draft = submit(workspace, origin="agent", to_files=True, fixture={"000001": b"x"})
    assert space.cli("approve", "--all", "--by", "approver", "--json").json == []
    for agent in ("agent:one", "helper"):
        assert "is an agent" in space.cli("approve", draft.id, "--by", agent).err
    for decide in (approval.approve, approval.reject):
        with pytest.raises(NotAllowed):
            decide(workspace, draft.id, "someone", is_agent=True)
    assert (waiting(space), entry_file(space).exists()) == ([draft.id], False)

    assert space.cli("approve", "depths", "--by", "approver", "--json").json[0]["owner"] == "approver"
    assert (space.cli("check").code, waiting(space)) == (0, [])
    assert (space.home / "catalog/fixtures/depths/000001").exists()
    assert "was approved by approver" in space.cli("approve", draft.id, "--by", "approver").err


def test_a_change_in_the_ledger_needs_its_id_and_replaces_no_edit_or_later_version(space, workspace):
    approval.approve(workspace, submit(workspace).id, "approver", owner="port")
    approved = entry_file(space).read_text()
    change = submit(workspace, ENTRY + HOURLY, origin="agent", is_change=True)
    rival = submit(workspace, ENTRY + "description: rival\n", is_change=True)
    assert change.id in space.cli("approve", "depths", "--by", "approver").err
    assert workspace.approved("depths").number == 1

    entry_file(space).write_text(approved + "timezone: UTC\n")
    assert "would replace them" in space.cli("approve", change.id, "--by", "approver").err
    entry_file(space).write_text(approved + "# a remark\n")
    done = approval.approve(workspace, change.id, "approver")
    assert (done.version, done.owner, entry_file(space).read_text()) == (2, "port", approved + HOURLY)
    assert "+# a remark" in space.cli("diff", done.notes[0].split("diff ")[1].split("`")[0]).out
    assert "would be undone" in space.cli("approve", rival.id, "--by", "approver").err


@pytest.mark.parametrize(
    "part",
    [
        "transport: {url: 'http://127.0.0.1:9/a'}",
        "transport: {host: '[::1]', port: 9}",
        "transport: {url: 'http://localhost./a'}",
        "transport: {url: 'http://2130706433/a'}",
        "transport: {url: 'ftp://127.0.0.1/a'}",
        "transport: {url: 'file:///srv/a.csv'}",
        "transport: {kind: folder, path: incoming/a.csv}",
        "transport: {url: 's3://bucket/a', endpoint: 'http://127.0.0.1:9'}",
        "transport: {url: 'http://{h}/a'}\ndiscovery: {kind: template, params: {h: {values: [localhost]}}}",
        "transport: {url: 's3://bucket/a'}\nauth: {mode: aws, key_id: 'env:ID', secret: 'file:key'}",
    ],
)
def test_an_agent_names_nothing_private(space, workspace, part):
    space.write("policy.yaml", "{}")
    entry = f"name: depths\nowner: port\ncontainer: csv\nschema_ref: depths@v1\n{part}\n"
    with pytest.raises(InvalidDocument, match="An agent"):
        submit(workspace, entry, origin="agent")
    assert submit(workspace, entry).status == "pending_human_approval"


def test_policy_can_allow_an_agent_files():
    with pytest.raises(NotAllowed):
        require_public("depths.csv", Policy())
    require_public("depths.csv", Policy.model_validate({"approvals": {"agents_may_name_files": True}}))


def test_a_second_person_is_neither_proposer_nor_editor(space, workspace):
    space.write("policy.yaml", "approvals: {second_person: true}\n")
    draft = submit(workspace, to_files=True)
    drafts.edit(workspace, draft.id, ENTRY + HOURLY, by="editor", revision=draft.revision)
    for author in ("Proposer", "editor"):
        assert "wants a second person" in space.cli("approve", "depths", "--by", author).err
    entry_file(space).write_text(ENTRY + "description: by hand\n")
    assert "--submit" in space.cli("approve", "--all", "--by", "approver").err
    assert space.cli("drafts", "depths", "--submit", "--by", "editor").code == 0
    assert space.cli("approve", "depths", "--by", "approver").code == 0


def test_edits_and_patches_apply_to_the_revision_that_was_seen(space, workspace):
    space.write("catalog/depths.yaml", ENTRY)
    space.write("schemas/depths@v1.yaml", CONTRACTS["depths@v1"])
    seen = drafts.find(workspace, "depths")
    one, other = (
        patches.offer(workspace, seen, ENTRY + line, by="model:small", summary="Says more.")
        for line in (HOURLY, "description: daily\n")
    )
    assert "+description: hourly" in space.cli("diff", "depths").out
    assert entry_file(space).read_text() == ENTRY
    with pytest.raises(NotAllowed):
        patches.apply(workspace, one.number, "agent:one")
    now = patches.apply(workspace, one.number, "editor")
    assert [patch.state for patch in patches.patches_of(workspace, now)] == ["applied", "outdated"]
    with pytest.raises(drafts.Conflict):
        patches.apply(workspace, other.number, "editor")
    with pytest.raises(drafts.Conflict):
        drafts.edit(workspace, "depths", ENTRY, by="editor", revision=seen.revision)
    with pytest.raises(InvalidDocument, match=r"catalog/depths\.yaml:7"):
        drafts.edit(workspace, "depths", ENTRY + "nonsense: 1\n", by="editor", revision=now.revision)
    assert (entry_file(space).read_text(), workspace.ledger.versions.current("depths")) == (ENTRY + HOURLY, None)


def test_rejection_removes_generated_files_and_passes_over_a_persons(space, workspace):
    submit(workspace, to_files=True, fixture={"000001": b"x"})
    assert space.cli("reject", "depths", "--by", "approver").code == 0
    assert [*space.home.glob("catalog/**/*depths*"), *space.home.glob("schemas/*")] == []

    space.write("catalog/depths.yaml", ENTRY + HOURLY)
    space.write("schemas/depths@v1.yaml", CONTRACTS["depths@v1"])
    assert "files stay" in space.cli("reject", "depths", "--by", "approver", "--reason", "No licence").err
    swept = space.cli("approve", "--all", "--by", "approver", "--json")
    assert (swept.code, swept.json, waiting(space)) == (0, [], [])
    assert "No licence" in space.cli("approve", "depths", "--by", "approver").err
    entry_file(space).write_text(ENTRY + HOURLY + "nonsense: [\n")
    assert waiting(space) == ["depths"]
    assert "no such draft" in space.cli("reject", "dephts").err


def test_a_server_needs_no_files(space, workspace):
    for folder in ("catalog", "schemas"):
        shutil.rmtree(space.home / folder)
    large = drafts.Sample("large.csv", bytes(drafts.MOST_SAMPLE_BYTES + 1))
    draft = submit(workspace, to_files=True, sample=large)
    assert (drafts.sample_of(workspace, draft), draft.notes) == (None, ["The sample is over 5 MB, and is not kept."])
    approval.approve(workspace, "depths", "approver", revision=draft.revision)
    change = drafts.submit(workspace, ENTRY + HOURLY, by="proposer", is_change=True)
    with pytest.raises(InvalidRequest, match="by that id"):
        approval.approve(workspace, "depths", "approver")
    approval.approve(workspace, change.id, "approver")
    assert lifecycle.rollback(workspace, "depths", "approver").version == 3
    assert sorted(path.name for path in space.home.iterdir()) == ["data", "policy.yaml"]


def test_files_that_cannot_be_written_leave_nothing_approved(space, workspace, monkeypatch):
    draft, put = submit(workspace), editing._put

    def full_disk(path, content):
        if path.parent.name == "catalog":
            raise OSError(28, "No space left on device")
        put(path, content)

    monkeypatch.setattr(editing, "_put", full_disk)
    assert "No space" in space.cli("approve", draft.id, "--by", "approver").err
    assert (waiting(space), list(space.home.glob("schemas/*"))) == ([draft.id], [])


def test_the_queue_works_on_postgresql(space, postgres_url, monkeypatch):
    monkeypatch.setenv("CATALOG_LEDGER_URL", postgres_url)
    workspace, sample = Workspace.find(), drafts.Sample("depths.csv", b"\0\xff")
    draft = submit(workspace, to_files=True, sample=sample)
    assert drafts.sample_of(workspace, draft) == sample
    patch = patches.offer(workspace, draft, ENTRY + HOURLY, by="model:small", summary="Says more.")
    approval.approve(
        workspace, draft.id, "approver", revision=patches.apply(workspace, patch.number, "editor").revision
    )
    assert approval.reject(workspace, submit(workspace, is_change=True).id, "approver").status == "rejected"
    lifecycle.retire(workspace, "depths", "approver")
    assert (workspace.ledger.versions.all_active(), len(lifecycle.history(workspace, "depths"))) == ([], 6)
    workspace.ledger.database.close()
