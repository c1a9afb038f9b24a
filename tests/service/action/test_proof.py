"""Whatever happens to a run's jobs and results, the verdict is green exactly when there is proof."""

import json
import random
from datetime import timedelta
from pathlib import Path

import pytest
from github_shop import BACKEND, CONFIG, COPY, SHOP, TAX, copy, hand_over, job_log, played, shards_ran, tax

SECOND_BACKEND = '[[suites]]\nname = "kernel"\nbackend = "cuda13"\ngpus = 0\ntests = ["tests/kernel/**/test_*.py"]\n'
MISHAPS = ("test fails", "stopped early", "dies", "cancelled", "fails afterwards", "never starts")
MISHAPS += ("lost", "cut short", "other commit", "other backend")
CONCLUSIONS = {"test fails": "failure", "stopped early": "timed_out", "dies": "failure", "cancelled": "cancelled"}
CONCLUSIONS |= {"fails afterwards": "failure"}


def quarantined(github, days_left):
    today = github.client().now().date()
    lines = (f'"{path}" = {{ issue = 7, until = {today + timedelta(days)} }}\r\n' for path, days in days_left.items())
    return {".suitegate/quarantine.toml": "\ufeff" + "".join(lines)}


@pytest.mark.parametrize(
    ("days", "outcome", "said"),
    [
        (9, "failed", "failed every try"),
        (-2, "flaky", "ended on"),
        (400, "flaky", "at most 90 days"),
        (None, "flaky", "cannot be read"),
    ],
)
def test_the_verdict_says_why_a_listed_test_is_not_excused(github, step, days, outcome, said):
    github.push(
        quarantined(github, {TAX: days}) if days else {".suitegate/quarantine.toml": f'"{TAX}" = {{ issue = 7 }}'}
    )
    run = github.start_run(pull=github.open_pull(tax(21)))
    (shard,) = step(run).shards
    hand_over(github, run, shard, {TAX: outcome})
    done = step(run, "verdict")
    assert done.status == 1 and said in done.summary


def test_a_plan_of_everything_keeps_the_quarantine_but_not_for_an_edited_test(github, step):
    github.push(quarantined(github, {TAX: 9, COPY: 9}))
    github.push({COPY: SHOP[COPY].replace("[1]", "[2]")}, branch="next", parent=github.tip())
    shards = step(github.start_run(event="schedule", branch="next")).shards
    assert [shard["retries"] for shard in shards if "retries" in shard] == [{TAX: 2}]


def play(github, run, shard, chance, can_be_missing):
    """A job whose log always claims a pass. Returns its conclusion, and its outcomes, or None if none arrived."""
    mishap = chance.choice(MISHAPS) if chance.random() < 0.25 else None
    if mishap == "never starts" and can_be_missing:
        return None, None
    outcomes = {path: chance.choice(["passed", "passed", "skipped"]) for path in shard["files"]}
    outcomes |= {path: "flaky" for path in outcomes if chance.random() < (0.5 if path == TAX else 0.04)}
    if mishap in ("test fails", "stopped early"):
        outcomes[chance.choice(shard["files"])] = "failed" if mishap == "test fails" else "never ran"
    conclusion = CONCLUSIONS.get(mishap, "success")
    github.add_job(run, shard["name"], conclusion, job_log(shard["files"]))
    if mishap == "cut short":
        github.upload(run, f"suitegate-results-{next(github.ids)}", {"results.json": '{"version": 1, "results": ['})
    elif mishap == "other commit":
        hand_over(github, run | {"_checkout": run["head_sha"]}, shard, outcomes)
    elif mishap == "other backend":
        hand_over(github, run, shard | {"backend": "amd"}, outcomes)
    elif mishap not in ("dies", "cancelled", "lost"):
        hand_over(github, run, shard, outcomes)
        return conclusion, outcomes
    return conclusion, {} if mishap.startswith("other") else None


@pytest.mark.parametrize("seed", range(2))
def test_green_exactly_on_proof(github, step, seed):
    chance, seen = random.Random(seed), set()
    # Only TAX may be excused: the change edits COPY, and renews BACKEND's entry, which has ended on main.
    github.push({"suitegate.toml": SECOND_BACKEND + CONFIG} | quarantined(github, {TAX: 9, COPY: 9, BACKEND: -2}))
    edits = {"shop/backend.py": SHOP["shop/backend.py"] + "    # x\nn = 1\n", COPY: SHOP[COPY].replace("[1]", "[2]")}
    pull = github.open_pull(tax(21) | edits | quarantined(github, {TAX: 9, COPY: 9, BACKEND: 9}))
    planned = step(github.start_run(pull=pull), "plan", "--no-comment")
    shards, report = planned.shards, json.loads(Path(planned.outputs["artifact-path"]).read_text())
    assert [shard.get("retries") for shard in sorted(shards, key=lambda one: one["suite"])] == [None, None, {TAX: 2}]
    played(github, github.start_run("other.yml", pull=pull), [path for shard in shards for path in shard["files"]])

    for _ in range(15):
        run, jobs, proofs = github.start_run(pull=pull), {}, {}
        for attempt in range(1, chance.choice([1, 1, 2, 3]) + 1):
            run["run_attempt"], whole = attempt, attempt == 1 or chance.random() < 0.3
            if whole:
                github.upload(run, "suitegate-report", {"report.json": json.dumps(report | {"attempt": attempt})})
                proofs = {shard["name"]: {} for shard in shards}
            github.add_job(run, "plan", "success")
            jobs["build"] = "failure" if chance.random() < 0.1 else "success"
            github.add_job(run, "build", jobs["build"])
            for shard in shards:
                if whole or jobs[shard["name"]] not in ("success", None):
                    jobs[shard["name"]], outcomes = play(github, run, shard, chance, can_be_missing=whole)
                    proofs[shard["name"]] = proofs[shard["name"]] if outcomes is None else outcomes
        found = {(path, proofs[one["name"]].get(path)) for one in shards for path in one["files"]}
        proven = all(outcome in ("passed", "skipped") for _, outcome in found - {(TAX, "flaky")})
        needs = ["success" if conclusion == "success" else "failure" for conclusion in jobs.values() if conclusion]
        done = step(run, "verdict", "--needs", json.dumps(needs if chance.random() < 0.5 else []))
        green = proven and set(jobs.values()) == {"success"}
        assert (done.status == 0) == green, (jobs, proofs, done.summary)
        for path in {path for proof in proofs.values() for path in proof if proof[path] == "skipped" and green}:
            assert path in done.summary.partition("skipped every test:")[2].splitlines()[0]
        assert ("It is quarantined: see #7" in done.summary) == ((TAX, "flaky") in found)
        seen.add((green, (TAX, "flaky") in found))
    assert seen >= {(True, True), (False, True)}


def backend(number):
    return {"shop/backend.py": f"def attend(pool):\n    return pool.size() + {number}\n"}


EDITS = {TAX: tax, COPY: lambda number: copy(f"list(rows)[:{number}]"), BACKEND: backend}


def pushed(github, step, pull, failed=()):
    """The files that the pull request's newest push runs, in order, and its verdict."""
    run = github.start_run(pull=pull)
    shards = step(run, "plan", "--no-comment").shards
    shards_ran(github, run, shards, failed=failed)
    verdict = step(run, "verdict")
    github.finish(run)
    return [path for shard in shards for path in shard["files"]], verdict


@pytest.mark.parametrize("seed", range(2))
def test_over_five_pushes_a_file_runs_exactly_when_it_has_no_pass_that_stands(github, step, seed):
    chance, reused = random.Random(seed), 0
    pull = github.open_pull({path: text for edit in EDITS.values() for path, text in edit(30).items()})
    due, failed, passed_at = set(EDITS), [], {}
    for number in range(31, 36):
        before, failed = failed, [path for path in sorted(due) if chance.random() < 0.3]
        ran, verdict = pushed(github, step, pull, failed)
        assert (set(ran), verdict.status == 0) == (due, not failed)
        kernels = [path in before for path in ran if path != TAX]
        assert kernels == sorted(kernels, reverse=True)
        for path in EDITS.keys() - due:
            assert any(passed_at[path][:10] in line and path in line for line in verdict.summary.splitlines())
            reused += 1
        passed_at |= dict.fromkeys(due, github.pulls[pull]["_merge"])
        edited, on_main = chance.choice(list(EDITS)), chance.sample(list(EDITS), chance.choice([0, 0, 1]))
        for path in on_main:
            github.push({path: SHOP[path].replace("test_it", f"test_{number}")})
        github.update_pull(pull, EDITS[edited](number))
        due = {edited, *failed, *on_main}
    assert reused


@pytest.mark.parametrize("event", ["none", "retarget", "settings", "workflow", "label"])
def test_no_pass_is_reused_across(github, step, event):
    pull, push = github.open_pull(tax(21)), {"README.md": "# more\n"}
    pushed(github, step, pull)
    if event == "retarget":
        github.set_ref("refs/heads/release", github.tip())
        github.retarget(pull, "release")
    elif event == "settings":
        github.push({"suitegate.toml": CONFIG.replace('PYTHONPATH = "."', 'PYTHONPATH = ".", FAST = "1"')})
    elif event == "workflow":
        push = {".github/workflows/other.yml": "on: push\njobs: {}\n"}
    elif event == "label":
        github.label(pull, "run-all-tests")
    github.update_pull(pull, push)
    assert (TAX in pushed(github, step, pull)[0]) == (event != "none")
