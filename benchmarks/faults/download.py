"""The first download of a model, broken off."""

from __future__ import annotations

import random
from dataclasses import replace

from benchmarks.faults.answers import answers, expect_answers, settle
from benchmarks.faults.hub import environment, serving
from benchmarks.faults.trials import MODEL, WORDS, Premises, Trials, expect, notes, soon
from benchmarks.findings import Findings
from benchmarks.run import Run
from benchmarks.sets import SEED
from indexer.embedding import loader
from indexer.embedding.cache import CachedModel
from indexer.embedding.models import named


def download(run: Run) -> Findings:
    """An interrupted model download"""
    counted, chance = Trials(), random.Random(SEED)
    with replace(run, model=MODEL).embedder():  # The mock serves the files that this fetches.
        model = CachedModel(named(MODEL), loader.cache_folder())
    faults = ["The engine is killed", "The engine is stopped"] * run.count(3, 1)
    with run.fresh(notes(chance, 12), MODEL) as brain, run.scratch() as cache, serving(model) as hub:
        with brain.connect() as client:
            settle(client)
            right = answers(client)
        brain.forget()
        premises = Premises(brain)
        elsewhere = {"XDG_CACHE_HOME": str(cache), "HOME": str(cache)}
        with brain.changed(environment(hub.port) | elsewhere), brain.connect() as client:
            for fault in faults:
                with counted.one(f"{fault} part-way through the weights", "search by words works, and says `partial`"):
                    client.call("vault_status")
                    expect(hub.faulted.wait(120), "The download did not begin.")
                    reply = client.call("search_notes", query=WORDS[0])
                    hub.faulted.clear()
                    hub.fault, hub.share = "stall", chance.random()
                    premises.engine().kill() if "killed" in fault else premises.stop()
                    expect(reply["data"]["results"] and reply["coverage"]["state"] == "partial", str(reply)[:300])
            if not run.quick:  # Compiling the model takes most of a minute.
                demand = "it is finished unasked, answers as the usual model does, and leaves no partial file"
                with counted.one("After all of those, the hub hangs up part-way", demand):
                    hub.fault = "hang up"
                    expect_answers(client, right)
                    expect(hub.faulted.is_set(), "The hub did not hang up.")
                    # The engine may still be fetching the reranker.
                    soon(lambda: not [*cache.rglob("*.incomplete"), *cache.rglob("draft-*")], "no partial file is left")
    return counted.findings()
