import gzip
import json
import random
import tarfile

import numpy as np
import psutil
import pytest

from benchmarks import report
from benchmarks.__main__ import MANUAL, PUBLISHED, main
from benchmarks.baselines import bm25_rankings, fused
from benchmarks.derived import derive
from benchmarks.findings import Findings
from benchmarks.held_out import is_held_out
from benchmarks.kept import kept
from benchmarks.lookups import misspelt
from benchmarks.metrics import interval, ndcg, p95, sign_test
from benchmarks.questions import Question
from benchmarks.ranked import BM25, BRAIN, OWN_RRF, RRF, Ranked
from benchmarks.sets import DESCRIBED, NAMED, BenchmarkError, JudgedSet, Query, link_sets, load, read_vault, write_notes


def write_set(folder, corpus, queries, qrels):
    folder.mkdir()
    (folder / "corpus.jsonl").write_text("\n".join(map(json.dumps, corpus)))
    (folder / "queries.jsonl").write_text("\n".join(map(json.dumps, queries)))
    (folder / "qrels.tsv").write_text("query-id\tcorpus-id\tscore\n" + qrels)
    return folder


def quick(tmp_path, *words):
    """Run the quick mode, and return each saved section."""
    assert main([*words, "--quick", "--work", str(tmp_path)]) == 0
    processes = psutil.process_iter(["cmdline", "status"])
    assert not [p.info for p in processes if str(tmp_path) in " ".join(p.info["cmdline"] or [])]
    return {file.stem: json.loads(file.read_text(encoding="utf-8")) for file in (tmp_path / "results").glob("*.json")}


def figures(result):
    return {figure["name"]: figure["value"] for figure in result["figures"]}


def test_ndcg_weighs_grades_and_stops_at_ten():
    assert ndcg(["x", "b", "a"], {"a": 3, "b": 1}) == pytest.approx(0.5869, abs=1e-4)
    assert ndcg([*"0123456789", "a"], {"a": 1}) == 0
    assert p95(range(1, 101)) == 95


def test_beir_documents_become_safely_named_notes_and_queries_keep_their_folder(tmp_path):
    corpus = [
        {"_id": "../a", "title": "Rye", "text": "Bread.", "folder": "one"},
        {"_id": "b", "title": "", "text": "Bread bread.", "folder": "two"},
    ]
    queries = [{"_id": "q", "text": "bread", "folder": "one"}, {"_id": "unjudged", "text": "cake"}]

    [judged] = load(write_set(tmp_path / "set", corpus, queries, "q\t../a\t2\nq\tb\t0\n"))

    [(first, text), second] = judged.notes.items()
    assert first.startswith("one/___a")
    assert (text, second) == ("# Rye\n\nBread.\n", ("two/b.md", "Bread bread.\n"))
    assert [query.relevant for query in judged.queries] == [{first: 2}]
    assert bm25_rankings(judged) == [[first]]


@pytest.mark.parametrize(
    ("query", "right", "other"),
    [
        ("Katzen", "Die Katze ist auf dem Dach und sie schläft.", "Der Hund ist in der Küche."),
        ("酸面包怎么做", "今天我烤了一个酸面包。", "自行车的链条需要上油。"),
        ("ขนมปังทำอย่างไร", "วันนี้ฉันอบขนมปังเปรี้ยว", "โซ่จักรยานต้องหยอดน้ำมัน"),
    ],
)
def test_the_bm25_baseline_suits_the_language(query, right, other):
    judged = JudgedSet("set", "set", {"1.md": other, "2.md": right}, [Query(query, {"2.md": 1})])

    assert bm25_rankings(judged) == [["2.md"]]


def test_fusion_puts_a_note_of_both_lists_ahead_of_either_leader():
    assert fused(["a", "both", "c"], ["b", "d", "both"]) == ["both", "a", "b", "d", "c"]


def test_the_lead_is_over_the_better_fusion_and_the_held_out_third_is_scored_apart():
    queries = [Query(f"question {number}", {"right.md": 1}) for number in range(30)]
    judged = JudgedSet("set", "set", {}, queries)
    found_unless_held_out = [[] if query.is_held_out else ["right.md"] for query in queries]
    rankings = {BRAIN: [["right.md"]] * 30, RRF: [[]] * 30, OWN_RRF: found_unless_held_out}
    rankings[BM25] = rankings[BRAIN]

    ranked = Ranked(judged, "mini", [[]] * 30, rankings)

    assert (ranked.baseline, ranked.best_baseline) == (OWN_RRF, BM25)
    assert 0 < interval([ranked.leads(OWN_RRF)]).mean < 1
    assert str(interval([ranked.held_out.leads(OWN_RRF)])) == "+1.000 ± 0.000"


def test_a_bad_line_of_a_set_is_named(tmp_path):
    with pytest.raises(BenchmarkError, match=r"Line 2 of .*corpus"):
        load(write_set(tmp_path / "set", [{"_id": "a", "text": "x"}, {"id": "b"}], [], ""))


def test_link_sets_share_a_copy_in_which_no_link_gives_the_answer_away():
    links = "[[Rye]], [a wild starter](Yeast.md), [here](Rye.md), [[the oven|Oven]], [[Missing]]"
    notes = {"Bread.md": f"{'word ' * 40}{links}", "Rye.md": "", "Yeast.md": "", "Oven.md": "See [[Oven]]."}

    by_text, by_note = link_sets("vault", notes)

    assert [(q.text, *q.relevant, q.group, q.source) for q in by_text.queries] == [
        ("Rye", "Rye.md", NAMED, "Bread.md"),
        ("a wild starter", "Yeast.md", DESCRIBED, "Bread.md"),
        ("the oven", "Oven.md", DESCRIBED, "Bread.md"),
    ]
    assert [(q.source, set(q.relevant)) for q in by_note.queries] == [("Bread.md", {"Rye.md", "Yeast.md", "Oven.md"})]
    assert by_text.notes is by_note.notes
    assert by_text.notes["Bread.md"] == "word " * 40 + ", , , , "


def test_a_typo_is_never_a_word_of_the_vault():
    chance = random.Random(1)
    typos = {misspelt("The letter", {"leter": 1}, chance) for _ in range(200)}
    assert "the lteter" in typos
    assert not typos & {"the letter", "the leter"}


def test_derived_vectors_are_unit_distinct_repeatable_and_near_real_ones():
    real = np.eye(64, dtype=np.float32)[:8]

    vectors = derive(real, ["a", "b", "a"])

    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert vectors[0].tolist() == vectors[2].tolist() != vectors[1].tolist()
    assert (vectors @ real.T).max(axis=1).min() > 0.6


def test_kept_values_are_made_once(tmp_path):
    made = []

    def make(keys):
        made.extend(keys)
        return [key.upper().encode() for key in keys]

    assert kept(tmp_path, "kind", ["a", "a"], make) == [b"A", b"A"]
    assert kept(tmp_path, "kind", ["b", "a"], make) == [b"B", b"A"]
    assert made == ["a", "b"]


def test_a_rerun_section_replaces_only_its_own_part_of_the_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"Before.\n{report.START}\n{report.END}\nAfter.\n")
    for name, value in (("one", 0.5), ("two", 0.7), ("one", 0.9)):
        findings = Findings()
        findings.judge(f"Score {name}", value, "at least", 0.8)
        report.save(tmp_path / "out", name, findings, title=name, command=name)
        report.publish(tmp_path / "out", page, ["one", "two"])

    text = page.read_text(encoding="utf-8")
    assert text.startswith("Before.\n")
    assert text.endswith("\nAfter.\n")
    assert "| Score one | 0.900 | at least 0.8 | met |" in text
    assert "| Score two | 0.700 | at least 0.8 | **missed** |" in text
    assert "0.500" not in text


def test_the_manual_quotes_the_published_tables(tmp_path):
    manual = MANUAL.read_text(encoding="utf-8")
    page = tmp_path / "page.md"
    page.write_text(
        manual + "\n<!-- table: retrieval -->\n\n| stale |\n\n<!-- table: new -->\n\nAfter.\n", encoding="utf-8"
    )

    report.quote(PUBLISHED, page)

    text = page.read_text(encoding="utf-8")
    assert text.startswith(manual), "Run: python -m benchmarks report --publish"
    assert text.removeprefix(manual).startswith("\n<!-- table: retrieval -->\n\n| Set |")
    assert text.endswith("|\n\n<!-- table: new -->\n\n| `new` has not been measured |\n| --- |\n\nAfter.\n")
    assert "stale" not in text.removeprefix(manual)


def test_a_page_may_quote_only_the_last_rows_of_a_table(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- table: retrieval, last 1 -->\n", encoding="utf-8")
    report.quote(PUBLISHED, page)
    rows = page.read_text(encoding="utf-8").splitlines()[2:]
    assert [row.split()[1] for row in rows] == ["Set", "---", "mean"]


def test_missing_data_is_refused_with_the_fix(tmp_path, capsys):
    assert main(["quality", "--work", str(tmp_path)]) == 1
    assert "Give --data" in capsys.readouterr().err


def test_evidence_counts_in_runs_of_four_words_out_of_what_the_budget_holds():
    question = Question(None, ["one two three four five six seven"])

    assert question.evidence_in("One, two, three, four, five.", 100) == 0.5
    assert question.evidence_in("seven six five four three two one", 100) == 0
    assert question.evidence_in("one two three four five", 4) == 1


def test_an_interval_weighs_each_set_the_same():
    assert interval([[0, 1] * 50, [1.0]]) == pytest.approx((0.75, 0.0492), abs=1e-4)


def test_the_sign_test_needs_six_wins_in_a_row_to_be_sure():
    assert [sign_test(*score) for score in ((0, 0), (3, 3), (5, 0), (0, 6))] == [1, 1, 0.0625, 0.03125]
    assert sign_test(9, 2) == pytest.approx(0.0654, abs=1e-4)


def test_a_fixed_third_of_the_questions_is_held_out_whatever_their_case_and_spacing():
    held = [number for number in range(3000) if is_held_out(f"question {number}")]

    assert held[:4] == [4, 10, 14, 17]
    assert 950 < len(held) < 1050
    assert all(is_held_out(f" Question  {number}") for number in held)


def test_a_vault_and_its_archive_are_read_as_brain_sees_them(tmp_path):
    seen = {"Bread.md": "Rye.", "Old.markdown": "Spelt.", "work/Plan.md": "Soon."}
    hidden = ["Keys.md", "work/Pay.md", "build/Out.md", "node_modules/a/README.md", ".trash/Gone.md"]
    rules = {".brainignore": "keys.md\n", "work/.brainignore": "Pay.md\n", ".gitignore": "build/\n"}
    vault = write_notes(seen | dict.fromkeys(hidden, "Secret.") | rules, tmp_path / "vault")
    with tarfile.open(tmp_path / "vault.tar.xz", "w:xz") as archive:
        archive.add(vault, "vault")

    assert read_vault(vault) == seen
    assert read_vault(tmp_path / "vault.tar.xz") == seen


def test_link_sets_keep_the_settings_of_the_app_and_leave_out_its_old_copies(tmp_path):
    files = {"pages/Rye.md": "Bread.", "logseq/bak/Rye.md": "Old bread.", "logseq/config.edn": "{}"}

    by_text, _ = load(write_notes(files, tmp_path / "vault"))

    assert by_text.files == {"pages/Rye.md": "Bread.", "logseq/config.edn": "{}"}


@pytest.mark.slow
def write_questions(tmp_path):
    notes = {f"2025-0{month}-03.md": f"Saw the dentist about tooth {month} today.\n" for month in range(1, 10)}
    asked = [
        {"text": f"dentist in {name} 2025", "kind": "dated", "notes": [path], "evidence": [[path, 1]]}
        for name, path in (("June", "2025-06-03.md"), ("August", "2025-08-03.md"))
    ]
    (folder := tmp_path / "set").mkdir()
    rows = "\n".join(json.dumps({"path": path, "text": text}) for path, text in notes.items())
    (folder / "notes.jsonl.gz").write_bytes(gzip.compress(rows.encode()))
    (folder / "questions.jsonl").write_text("\n".join(map(json.dumps, asked)))
    return folder


def test_a_question_set_is_scored_through_mcp_and_shows_what_a_rule_is_worth(tmp_path):
    folder = write_questions(tmp_path)

    results = quick(tmp_path, "quality", str(folder), "--ablation", "--model", "none")

    assert results["evidence"]["tables"][0]["rows"][0] == ["set-dated", 1, 1, 1, 1]
    _, as_json, as_text, as_paths, *evidence = results["replies"]["tables"][0]["rows"][0]
    assert as_json > as_text > as_paths and evidence == [1, 1]
    lost = {row[0]: float(row[1].split()[0]) for row in results["ablation"]["tables"][0]["rows"]}
    assert lost["the query's period"] > 0.3 and lost["links"] == 0


@pytest.mark.trial
def test_a_contexts_evidence_is_scored_from_the_words_on(tmp_path):
    results = quick(tmp_path, "speed", str(write_questions(tmp_path)), "--only", "first_minute", "--model", "mini")

    shares, clocks = results["first_minute"]["tables"]
    _, _, words_are_in, _, all_vectors = clocks["rows"][0]
    assert shares["rows"][0] == ["set-dated", 1, 1, 1]
    assert words_are_in < all_vectors


@pytest.mark.trial
def test_quick_quality_ranks_the_example_vault_through_mcp(tmp_path):
    results = quick(tmp_path, "quality")

    by_text = results["links"]["tables"][1]
    assert len(by_text["columns"]) == 7
    assert min(by_text["rows"][0][1:]) > 0.5
    assert figures(results["lookups"])["An exact title comes first"] == 100
    assert "links-2.png" in (tmp_path / "results/results.md").read_text(encoding="utf-8")
    assert (tmp_path / "results/links-2.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.trial
def test_quick_speed_finds_saved_notes_and_sees_that_an_unchanged_vault_is_not_read(tmp_path):
    results = quick(tmp_path, "speed", "--only", "unchanged", "--only", "freshness")

    assert list(figures(results["unchanged"]).values()) == [0]
    assert set(figures(results["freshness"])) == {"Found by words, p95", "Found by meaning, p95"}


@pytest.mark.trial
def test_quick_scale_calls_every_tool_through_every_interface(tmp_path):
    results = quick(tmp_path, "scale", "--only", "tools")

    timed = {row[0] for row in results["tools"]["tables"][0]["rows"]}
    assert {"search_notes", "similar_notes by path", "read_note", "vault_status"} <= timed
    real = results["tools"]["tables"][1]
    cells = {row[0]: dict(zip(real["columns"], row, strict=True)) for row in real["rows"]}
    assert all(cells[tool][column] > 0 for tool in ("read_note", "move_note") for column in ("stdio", "HTTP"))
    assert cells["the console's search"]["HTTP"] > 0
    assert cells["`brain search`"]["process"] > 0
