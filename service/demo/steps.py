"""The demo, step by step. Every step runs real commands, and stops the demo if one of them surprises it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...suites.project import Project
from ...workflows.gates.explanation import explain
from ...workflows.gates.model import GateModel
from .history import ACCESSOR, FAKE, RECOMPILE, RENAME, Incident, PullRequest
from .repository import shipped_files
from .stage import Stage, Surprise

GENERATED_FAKE = "tests/generated_pool.py"
_REAL_KERNEL_TEST = "test_real_kernels_agree_in_both_precisions"
_PYTEST_TOTAL = r"\d+ (passed|failed)"
_VERDICTS = r"\] (PASSED|FAILED|SKIPPED)|^\| E  "


class Step(NamedTuple):
    title: str
    act: Callable[[Stage], None]


def introduce(stage: Stage) -> None:
    stage.say(
        "The repository holds the shipped KV pools, backend and Triton kernels. Its workflow always runs the CPU "
        "suite, and runs the two kernel suites only when a path filter matches, or twice a day. Without a GPU, the "
        "kernels run under Triton's interpreter. Long output is cut to the lines that matter."
    )
    stage.run("git log --reverse --format=%s")
    stage.run("git grep -h -A7 filters: .github/workflows/pr-test.yml")


def slip_past_the_filter(incident: Incident, story: str, stage: Stage) -> None:
    stage.say(story)
    stage.check_out(incident.culprit)
    stage.run("git show --stat --format=%s")
    stage.say(f"The workflow, evaluated for this change: {_gate(stage, incident, incident.culprit, 'filter')}")
    stage.say("What it does run is green, so the change merges.")
    stage.run("python ci/run_suite.py --suite unit", only=_PYTEST_TOTAL)
    if bystander := incident.bystander:
        _gate(stage, incident, bystander, "runs")
        stage.say(f'The next change to open the filter, "{bystander.title}" (#{bystander.number}), gets the failure.')


def select_the_suite(incident: Incident, stage: Stage) -> None:
    stage.check_out(incident.culprit)
    stage.run("suitegate select --base HEAD^", prints=[incident.test, incident.suite])
    stage.run(f"suitegate why {incident.test} --base HEAD^", prints=[incident.culprit.edits[1].path])


def find_the_stale_fake(incident: Incident, member: str, stage: Stage) -> None:
    stage.check_out(incident.culprit)
    stage.run("suitegate fakes check --base HEAD^", status=1, prints=["missing-member", member, FAKE])


def fail_then_pass(incident: Incident, stage: Stage) -> None:
    stage.check_out(incident.culprit)
    run = f"suitegate run --base HEAD^ --suite {incident.suite}"
    stage.run(run, status=1, prints=[f"FAILED {incident.test}", incident.error], only=_VERDICTS)
    stage.say(f'Then comes "{incident.fix.title}" (#{incident.fix.number}).')
    stage.check_out(incident.fix)
    stage.run(_rerun(incident), prints=[f"PASSED {incident.test}"], only=_VERDICTS)


def survive_with_an_autospec(stage: Stage) -> None:
    stage.say("Go back to the change that broke the suite, with the fake that suitegate's own copy of it uses.")
    stage.check_out(ACCESSOR.culprit)
    stage.write(FAKE, shipped_files()[FAKE])
    stage.run(f"git grep -h -A11 autospec( {FAKE}")
    _pass_the_real_kernel_test(stage)


def survive_with_a_generated_module(stage: Stage) -> None:
    stage.say("A fake can also be a plain module that needs no suitegate. Generate one before the change:")
    stage.git("checkout", "--quiet", "--force", "--detach", f"{stage.commit(ACCESSOR.culprit)}^")
    stage.run(f"suitegate fakes generate SparseKVPool --whole --real -o {GENERATED_FAKE}")
    stage.say("After the change, a check says that it is out of date, and one command repairs it.")
    stage.check_out(ACCESSOR.culprit)
    stage.run("suitegate fakes generate --check", status=1, prints=[GENERATED_FAKE], only="(?i)out of date")
    stage.run("suitegate fakes generate")
    values = shipped_files()[FAKE].partition("real=True,")[2]
    imports = "from generated_pool import FakeSparseKVPool\n\n\n"
    signature = "def make_fake_pool(page_size, mapping, window_pages, compressed_pages):\n"
    stage.write(FAKE, f"{imports}{signature}    return FakeSparseKVPool({values}")
    _pass_the_real_kernel_test(stage)
    (stage.folder / GENERATED_FAKE).unlink()


def reject_the_suite(stage: Stage) -> None:
    stage.say(
        "The batch size becomes a compile-time constant, so every size compiles again. The test that counts "
        f"compilations now registers in `{RECOMPILE.suite}`."
    )
    stage.check_out(RECOMPILE.culprit)
    stage.run("git show --unified=0 --format=%s", only=r"^[-+](?!--|\+\+)")
    verdict = _gate(stage, RECOMPILE, RECOMPILE.culprit, "undispatched")
    stage.say(f"This change does open the filter, and still its test does not run: {verdict}")
    stage.run("suitegate audit --base HEAD^", status=1, prints=["undispatched-suite", RECOMPILE.suite])


def write_the_postmortem(stage: Stage) -> None:
    assert ACCESSOR.bystander
    stage.say(f"Had suitegate not gated these changes, this is the job that fails on #{ACCESSOR.bystander.number}.")
    stage.check_out(ACCESSOR.bystander)
    job = f"python ci/run_suite.py --suite {ACCESSOR.suite}"
    stage.write("job.log", stage.run(job, status=1, prints=[ACCESSOR.error], only=f"^E  |{_PYTEST_TOTAL}"))
    stage.say("Its log, saved as job.log, and the git history are all that the report needs.")
    stage.git("checkout", "--quiet", "main")
    report = stage.run(
        f"suitegate postmortem --log job.log --bad {stage.commit(ACCESSOR.bystander)} --format markdown",
        prints=[f"the cause is #{ACCESSOR.culprit.number}", "Filter gap", "would have run the test", "Repeat escape"],
    )
    if f"#{RENAME.culprit.number}" not in report.partition("Repeat escape")[2]:
        raise Surprise(f"The postmortem should name #{RENAME.culprit.number} as an earlier break of the same fake.")


def _pass_the_real_kernel_test(stage: Stage) -> None:
    stage.run(f"suitegate run {ACCESSOR.test}::{_REAL_KERNEL_TEST}", prints=[f"PASSED {ACCESSOR.test}"], only=_VERDICTS)


def _rerun(incident: Incident) -> str:
    return f"suitegate run {incident.test}"


def _gate(stage: Stage, incident: Incident, pull: PullRequest, expected: str) -> str:
    """What the repository's own workflow does with the incident's test on a pull request."""
    commit = stage.commit(pull)
    project = Project.open(stage.folder, head=commit, cache=stage.cache)
    change = project.change(f"{commit}^", commit)
    verdict, *_ = explain(GateModel.of(project, change.head), incident.test, change.files)
    if verdict.kind != expected:
        raise Surprise(f"On #{pull.number} the workflow's verdict should be `{expected}`, but is: {verdict.message}")
    return verdict.message


def _stale_fake_steps(name: str, incident: Incident, member: str, story: str) -> list[Step]:
    return [
        Step(f"{name}: the path filter lets it through", partial(slip_past_the_filter, incident, story)),
        Step(f"{name}: suitegate selects the suite", partial(select_the_suite, incident)),
        Step(f"{name}: the stale fake is found with no test run", partial(find_the_stale_fake, incident, member)),
        Step(f"{name}: the test fails, and the fix passes", partial(fail_then_pass, incident)),
    ]


# Over a third of the demo's time, in the order in which the steps ask for it.
SLOW_COMMANDS = [(incident.fix, _rerun(incident)) for incident in (RENAME, ACCESSOR, RECOMPILE)]
STEPS = [
    Step("A repository with a path filter", introduce),
    *_stale_fake_steps(
        "A renamed field",
        RENAME,
        "swa_page_size",
        "The pool and the backend rename a field. A kernel test drives that backend through a hand-written fake pool.",
    ),
    *_stale_fake_steps(
        "A new accessor",
        ACCESSOR,
        "get_swa_key_page_size",
        "Eighteen days later the pool gains an accessor, and the backend calls it. The same fake lacks it.",
    ),
    Step("A new accessor: a fake made from the real pool survives it", survive_with_an_autospec),
    Step("A new accessor: so does a generated module", survive_with_a_generated_module),
    Step("A recompiling kernel: its suite is rejected before any test runs", reject_the_suite),
    Step("A recompiling kernel: suitegate selects the test", partial(select_the_suite, RECOMPILE)),
    Step("A recompiling kernel: the test fails, and the fix passes", partial(fail_then_pass, RECOMPILE)),
    Step("The postmortem of the second incident", write_the_postmortem),
]
