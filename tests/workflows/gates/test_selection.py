from ci_files import CI, CORE_TEST, FILTERED, KERNEL, KERNEL_TEST, POOL, PROJECT, running

from suitegate.service.planning.planner import make_plan
from suitegate.service.render.comparison import comparison_text
from suitegate.suites.project import Project
from suitegate.workflows.gates.selection import ci_owners, compare

CORE, GPU, DOCS = (f".github/workflows/{name}.yml" for name in ("core", "gpu", "docs"))
FILES = {
    CORE: running("pytest tests/core"),
    GPU: running("bash ci/install.sh\npytest tests/kernels"),
    DOCS: running("mkdocs build"),
    "ci/install.sh": 'source "$(dirname "$0")/drivers.sh"\n',
    "ci/drivers.sh": "apt-get install cuda\n",
}


def owners(repo, files):
    repo.commit(PROJECT | FILES)
    repo.write(files)
    project = Project.open(repo.path)
    return ci_owners(project, project.change())


def test_ci_files_affect_the_tests_of_the_jobs_that_use_them(repo):
    found = owners(repo, {CORE: None, DOCS: running("mkdocs build -s"), "ci/drivers.sh": "\n", "ci/new.sh": ""})
    assert {path: owned.tests for path, owned in found.items()} == {
        CORE: {CORE_TEST},
        DOCS: set(),
        "ci/drivers.sh": {KERNEL_TEST},
    }
    assert not any(owned.unknown for owned in found.values())


def test_unknown_owners_say_why(repo):
    found = owners(repo, {CORE: running("tox"), DOCS: "on: [\n"})
    assert ("tox" in found[CORE].unknown, found[CORE].tests) == (True, {CORE_TEST, KERNEL_TEST})
    assert "cannot be read" in found[DOCS].unknown


def test_a_workflow_owns_what_it_runs_only_in_the_merge_queue(repo):
    script = "pytest ${{ github.event_name == 'merge_group' && 'tests' || 'tests/core' }}"
    found = owners(repo, {CORE: running(script, "[pull_request, merge_group]")})
    assert found[CORE].tests == {CORE_TEST, KERNEL_TEST}


def test_a_plan_beside_the_workflows(repo):
    repo.commit(PROJECT | {CI: FILTERED})

    def compared(path):
        repo.git("restore", ".")
        repo.replace(path, "return", "return 1 +")
        project = Project.open(repo.path)
        return compare(project, project.change(), make_plan(project, project.change()).plan)

    missing, wasting = compared(POOL), compared(KERNEL)
    assert ([(run.path, run.job) for run in missing.missed], missing.wasted) == ([(KERNEL_TEST, "kernels")], ())
    assert (wasting.missed, [run.path for run in wasting.wasted], wasting.wasted_seconds) == ((), [CORE_TEST], 10)
    assert f"They miss 1 affected test file:\n  `{KERNEL_TEST}`" in comparison_text(missing)


def test_a_budget_of_filters_spends_no_more_than_they_would_on_the_best_tests(repo):
    more = {"tests/kernels/test_direct.py": PROJECT[CORE_TEST], "tests/kernels/test_more.py": PROJECT[KERNEL_TEST]}
    repo.commit(PROJECT | more | {CI: FILTERED.replace("ubuntu-latest", "h100")})
    repo.replace(POOL, "1", "2")
    plan = repo.json("select", "--budget", "filters", "--compare")
    running = [test for test in plan["tests"] if test["status"] == "run"]
    assert (len(plan["tests"]), [test["direct"] for test in running]) == (4, [True])
    assert plan["gpu_seconds"] == plan["comparison"]["today_seconds"]
    assert "though they use what changed directly" in plan["warnings"][0]

    repo.commit({CI: None})
    repo.replace(POOL, "2", "3")
    plan = repo.json("select", "--budget", "filters")
    assert ({test["status"] for test in plan["tests"]}, "no budget" in plan["warnings"][0]) == ({"run"}, True)
