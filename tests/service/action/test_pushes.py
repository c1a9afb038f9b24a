"""A push to the default branch runs what it affects, except what passed before the merge and still stands."""

from github_shop import CONFIG, COPY, TAX, copy, shards_ran, tax, unittest_file


def judged(github, step, files, **outcomes):
    """The number of a pull request whose run has ended, and the files that it ran."""
    pull = github.open_pull(files)
    run = github.start_run(pull=pull)
    done = step(run)
    shards_ran(github, run, done.shards, **outcomes)
    step(run, "verdict")
    github.finish(run)
    return pull, done.files


def after_the_merge(github, step, pull):
    github.merge(pull)
    return step(github.start_run(event="push"), "--only-deferred").files


def test_a_direct_push_is_tested(github, step):
    github.push(tax(21))
    run = github.start_run(event="push")
    assert step(run, "--only-deferred").files == {TAX}
    assert step(run, "verdict").status == 1


def test_what_passed_on_the_pull_request_does_not_run_again(github, step):
    github.merge(judged(github, step, tax(21))[0])
    run = github.start_run(event="push")
    assert step(run, "--only-deferred").files == set()
    assert step(run, "verdict").status == 0
    assert step(github.start_run(event="push")).files == {TAX}


def test_what_failed_or_was_skipped_there_runs(github, step):
    pull, _ = judged(github, step, tax(21) | copy("rows"), failed=[TAX], skipped=[COPY])
    assert after_the_merge(github, step, pull) == {TAX, COPY}


def test_what_main_affected_meanwhile_runs(github, step):
    pull, _ = judged(github, step, tax(21) | copy("rows"))
    github.push({TAX: unittest_file("from shop.tax import rate", "rate() == 20")})
    assert after_the_merge(github, step, pull) == {TAX}


def test_what_a_budget_deferred_runs(github, step):
    far = {f"tests/kernel/test_far{n}.py": unittest_file("from shop.till import total", "total()") for n in range(4)}
    till = "from shop.tax import rate\n\n\ndef _sum():\n    return rate()\n\n\ndef total():\n    return _sum()\n"
    github.push(far | {"shop/till.py": till, "suitegate.toml": CONFIG + 'budget = "0.4"\n'})
    pull, before = judged(github, step, tax(22))
    after = after_the_merge(github, step, pull)
    assert after
    assert (before | after, before & after) == ({TAX, *far}, set())


def test_an_edit_for_other_hardware_runs_neither_before_nor_after_the_merge(github, step):
    def source(value):
        guarded = f"def copy(rows):\n    if is_hip():\n        return {value}\n    return list(rows)\n"
        return {"shop/kernels/copy.py": f"from shop.device import is_hip\n\n\n{guarded}"}

    server = "from shop.till import total\n\n\ndef test_it():\n    assert total()\n"
    far = {f"tests/kernel/test_far{n}.py": server for n in range(3)}
    till = "from shop.kernels.copy import copy\n\n\ndef total():\n    return copy([1])\n"
    rule = '[[other_hardware]]\nbackends = ["cuda"]\nconditions = ["is_hip()"]\n'
    device = "import os\n\n\ndef is_hip():\n    return 'ROCM' in os.environ\n"
    github.push(
        far
        | source(1)
        | {
            "shop/till.py": till,
            "shop/device.py": device,
            "suitegate.toml": rule + CONFIG.replace("gpus = 0", ""),
        }
    )
    pull, before = judged(github, step, source(2))
    assert (before | after_the_merge(github, step, pull)).isdisjoint(far)
    beside = {path: text.replace("list(rows)", "[*rows]") for path, text in source(2).items()}
    assert judged(github, step, beside)[1] == {COPY, *far}
