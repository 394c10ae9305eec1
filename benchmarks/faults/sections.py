"""The measures of `python -m benchmarks faults`. They make their own notes."""

from benchmarks.faults import changes, damage, download, inputs, kills, machine, outside, stalls, syncthing

FAULTS = (
    kills.kills,
    changes.histories,
    outside.hidden,
    outside.git,
    outside.neighbours,
    changes.crowd,
    stalls.stalls,
    damage.healing,
    damage.records,
    machine.disk,
    download.download,
    changes.burst,
    machine.watches,
    machine.away,
    changes.endurance,
    inputs.refusals,
    inputs.growth,
    stalls.shapes,
)
ON_REQUEST = (syncthing.syncthing,)
