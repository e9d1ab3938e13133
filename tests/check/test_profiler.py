"""The trace and the profile of small programs."""

import json
import re

from .programs import SCENARIOS, run


def trace_of(folder, scenario):
    assert run(SCENARIOS, scenario, FOOTHILL_TRACE=folder / "trace-%p.json").returncode == 0
    (path,) = folder.iterdir()
    assert re.fullmatch(r"trace-\d+\.json", path.name)
    return json.loads(path.read_text())


def by_track(events):
    """The events that are not names, by the name of their track."""
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks = {name: [] for name in names.values()}
    for event in events:
        if event["ph"] != "M":
            tracks[names[event["tid"]]].append(event)
    return tracks


def test_a_launch_is_on_its_streams_track_with_its_tensors(tmp_path):
    tracks = by_track(trace_of(tmp_path, "interleaved_views"))
    for stream in ("Stream 2", "Stream 3"):
        (launch,) = tracks[stream]
        assert launch["name"] == "aclnnNeg"
        assert launch["args"] == {"bytes": 256, "self": "FLOAT [4,8]", "out": "FLOAT [4,8]"}
    calls = [event["name"] for event in tracks["foothill_scenar"]]
    assert calls.count("aclnnNegGetWorkspaceSize") == calls.count("aclnnNeg") == 2


def test_each_host_thread_has_a_track(tmp_path):
    events = trace_of(tmp_path, "long_queue")
    (host,) = (e["pid"] for e in events if e.get("args") == {"name": "Host"})
    assert len({e["tid"] for e in events if e["pid"] == host}) == 2
    assert sum(e["name"] == "aclnnNeg" and e["pid"] != host for e in events) == 5001


def test_a_wait_is_an_arrow_from_the_record(tmp_path):
    tracks = by_track(trace_of(tmp_path, "read_without_event"))
    ends = []
    for stream, phase, call in [
        ("Stream 2", "s", "aclrtRecordEvent"),
        ("Stream 3", "f", "aclrtStreamWaitEvent"),
    ]:
        (end,) = (event for event in tracks[stream] if event["ph"] == phase)
        (holder,) = (event for event in tracks[stream] if event["name"] == call)
        assert holder["ts"] <= end["ts"] <= holder["ts"] + holder["dur"]
        ends.append(end)
    assert ends[0]["id"] == ends[1]["id"]
    assert ends[0]["ts"] <= ends[1]["ts"]


def test_the_profile_counts_calls_and_peak_memory():
    printed = run(SCENARIOS, "gap_between_strides", FOOTHILL_PROFILE="1").stderr
    assert "this machine's times" in printed
    calls, milliseconds, rate = re.search(r"aclnnNeg +(\d+) +(\S+) +\S+ +(\S+)", printed).groups()
    assert calls == "2"
    assert abs(float(milliseconds) * float(rate) / 4.194 - 1) < 0.1
    assert "Peak memory on device 0: 6.291 MB" in printed
