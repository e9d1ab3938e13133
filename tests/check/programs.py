"""Runs a scenario, or any other program, with some of the tools on."""

import json
import os
import subprocess
from pathlib import Path

from binding import HOME

SCENARIOS = HOME / "tests" / "foothill_scenarios"


def run(*command, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("FOOTHILL", "LD_PRE"))}
    return subprocess.run(
        command,
        env={**inherited, "FOOTHILL_DEVICES": "2", **variables},
        capture_output=True,
        text=True,
        timeout=300,
    )


def checked(folder, *command, **variables):
    """The result, and the findings."""
    path = Path(folder) / "findings.jsonl"
    path.unlink(missing_ok=True)
    result = run(*command, FOOTHILL_CHECK="1", FOOTHILL_CHECK_JSON=path, **variables)
    return result, [json.loads(line) for line in path.read_text().splitlines()]
