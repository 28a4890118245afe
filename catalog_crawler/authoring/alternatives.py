"""An import does not say what its elements are, so a step that fails in the replay may have another reading."""

from catalog_crawler.authoring.recording import Event, Recording


def read_otherwise(recording: Recording, index: int, diagnosis: str) -> Recording | None:
    """The recording with the next reading of one event, if the failure was that of finding or filling its element."""
    event = recording.events[index]
    if recording.snapshots or (change := _change(event, diagnosis)) is None:
        return None
    # A click into a field and the typing after it have the same targets, and are one step.
    is_alike = [
        other is event or ("targets" in change and other.targets == event.targets) for other in recording.events
    ]
    events = [
        one.model_copy(update=change) if alike else one for one, alike in zip(recording.events, is_alike, strict=True)
    ]
    return Recording(url=recording.url, events=events, notes=recording.notes)


def _change(event: Event, diagnosis: str) -> dict[str, object] | None:
    if "nothing fits" in diagnosis or "elements fit" in diagnosis:
        return {"targets": event.targets[1:]} if len(event.targets) > 1 else None
    if event.kind == "input" and event.value is not None and ("not an <input>" in diagnosis or "<select>" in diagnosis):
        return {"kind": "select", "value": None, "options": [event.value]}
    return None
