from ci_files import KERNEL, POOL, PROJECT


def test_many_findings_are_led_by_the_edits_that_recent_commits_needed_most(repo):
    imports = {n: "core.pool import size" if n < 2 else "kernels.attend import attend" for n in range(16)}
    tests = {
        f"tests/t{n}/test_it.py": f"from shop.{what}\ndef test(): {what.split()[-1]}()\n" for n, what in imports.items()
    }
    tests["tests/t1/test_more.py"] = tests["tests/t1/test_it.py"]
    steps = "".join(f"- {{key: s{n}, command: pytest tests/t{n}, if_changed: [tests/t{n}/**]}}\n" for n in imports)
    repo.commit(PROJECT | tests | {".buildkite/pipeline.yml": f"steps:\n{steps}"})
    for number in range(3):
        repo.commit({POOL: f"def size():\n    return {number + 5}\n"})
    repo.commit({KERNEL: PROJECT[KERNEL] + "n = 1\n"})

    report = repo.json("audit")
    first = [(each["edit"]["filter"], each["edit"]["add"], each["missed_runs"]) for each in report["priorities"]]
    assert (first[:2], first[2][1:], len(first)) == ([("s1", [POOL], 6), ("s0", [POOL], 3)], ([KERNEL], 1), 10)
    causes = [(each["folder"], each["filters"], each["commits"]) for each in report["causes"]]
    assert causes == [("shop/core", 2, 3), ("shop/kernels", 14, 1)]
    assert f"`s1`: add `{POOL}`. 3 commits missed 6 test runs" in repo.cli("audit").stdout.splitlines()[1]
