"""A simulated month of CI, with flaky tests, a sick runner, two breaks of main and authors' own faults."""

import random
from collections import Counter
from datetime import timedelta
from typing import NamedTuple

from ci_logs import START

from suitegate.service.escapes.triage.judging import triage
from suitegate.service.escapes.triage.sick_runners import sick_runners
from suitegate.service.logs.records import Failure, LogReport
from suitegate.service.logs.signatures import signature
from suitegate.service.runs.records import Job, Run, RunRecords

TESTS = [f"tests/test_{number}.py" for number in range(20)]
RUNNERS = [f"gpu-{number}" for number in range(4)]
SCORE, MISSING = "AssertionError: 0.61 not greater than 0.62", "AttributeError: 'FakePool' object has no attribute 'x'"
PLAIN = "AssertionError: 3 != 4"  # nothing in it hints at chance
FLAKY = {TESTS[0]: (0.1, SCORE), TESTS[1]: (0.05, "TimeoutError: no reply"), TESTS[2]: (0.05, PLAIN)}
QUARANTINED = {TESTS[0]: 3}  # from the tenth day, with its tries
BREAKS = [(6, 7, TESTS[5], MISSING), (22, 24, TESTS[0], SCORE)]  # the second looks just like that test's flake
SICK, SICK_DAYS = RUNNERS[0], range(14, 17)
SICK_ERRORS = ["RuntimeError: CUDA error: an illegal memory access", "RuntimeError: NCCL watchdog timed out"]
PULLS_A_DAY, RERUNS_A_DAY = 10, 20


class Change(NamedTuple):
    number: int | None
    affected: dict[str, str]
    edited: list[str]
    breaks: dict[str, str]


MAIN = Change(None, dict.fromkeys(TESTS, ""), [], {})


class Month:
    def __init__(self, seed):
        self.chance, self.runs, self.truth, self.hour = random.Random(seed), [], {}, 0.0
        self.first, self.final, self.named = Counter(), Counter(), set()  # verdicts by (truth, cause); runners
        self.wronged = {}  # by pull request: the error that its author was blamed for, at any time, and did not cause
        self.excused = Counter()  # by truth
        for self.day in range(30):
            self.hour, self.reruns = 24.0 * self.day, RERUNS_A_DAY
            for number in range(PULLS_A_DAY):
                self.base = f"main {self.day}.{number // 2}"
                if number == 0:
                    self.run(MAIN, TESTS, "schedule")
                self.pull_request(self.day * PULLS_A_DAY + number + 1)
            self.named |= {found.name for found in sick_runners(self.runs, self.runs[-1].started)}

    def pull_request(self, number):
        chance = self.chance
        tests = chance.sample(TESTS, 6)
        affected = dict.fromkeys(tests, "`f` changed in shop.py, and `test_it` reaches it in 3 steps.")
        if chance.random() < 0.5:
            affected[tests[0]] = "`f` changed in shop.py, and `test_it` uses it."
        error = chance.choice([f"AssertionError: wrong_{number}", f"TypeError: bad_{number}", SCORE])
        breaks = {chance.choice([tests[0], *tests[:3]]): error} if chance.random() < 0.1 else {}
        change = Change(number, affected, tests[:1] * (chance.random() < 0.2), breaks)
        run = self.run(change, tests, "pull_request")
        first = verdicts = self.judge(run, change, self.first)
        for verdict in first:
            if verdict.cause == "broken-on-main" and not verdict.confirmed:
                self.run(MAIN, [verdict.failure.path])
        for _ in range(2):  # as the bot does
            wanted = [(side, verdict.failure.path) for verdict in verdicts for side in verdict.reruns][: self.reruns]
            for side, test in wanted:
                self.run(change if side == "head" else MAIN, [test])
            self.reruns -= len(wanted)
            verdicts = self.judge(run, change, Counter()) if wanted else verdicts
        self.judge(run, change, self.final)
        if any(verdict.cause in ("flaky", "infrastructure", "unknown") for verdict in first):  # as the author does
            self.run(change, [verdict.failure.path for verdict in first], "pull_request", again=run)

    def judge(self, run, change, tally):
        if not any(run.failures()):
            return []
        verdicts = triage(run, RunRecords(runs=self.runs), change.affected, changed=change.edited).verdicts
        tally.update((self.truth[id(verdict.failure)], verdict.cause) for verdict in verdicts)
        for verdict in verdicts:
            if verdict.cause == "this-change" and self.truth[id(verdict.failure)] != "author":
                self.wronged[run.pr] = verdict.failure.error
        return verdicts

    def run(self, change, tests, event="workflow_dispatch", again=None):
        self.hour += 0.4
        jobs = [self.job(change, test, event) for test in tests]
        run = Run(
            id=again.id if again else len(self.runs),
            attempt=2 if again else 1,
            commit=f"head {change.number}" if change.number else self.base,
            started=START + timedelta(hours=self.hour),
            workflow="rerun" if event == "workflow_dispatch" else "ci",
            event=event,
            pr=change.number,
            base=self.base if event == "pull_request" else "",
            jobs=jobs,
        )
        self.runs.append(run)
        return run

    def job(self, change, test, event):
        runner, log = self.chance.choice(RUNNERS), LogReport(source="", outcome="passed", seconds={test: 60})
        tries = QUARANTINED.get(test, 1) if self.day >= 10 and event != "workflow_dispatch" else 1
        faults = [self.fault(change, test, runner) for _ in range(1 if test in change.edited else tries)]
        if None in faults:
            log.passed, log.passed_on_retry = [test], [test] * bool(faults[0])
            self.excused.update(truth for truth, _ in faults[: faults.index(None)])
        else:
            truth, error = faults[-1]
            failure = Failure(path=test, error=error, signature=signature(test, error, []), cases=["test_it"])
            log.outcome, log.failures, self.truth[id(failure)] = "failed", [failure], truth
        name = f"gpu {TESTS.index(test)}/20"
        return Job(name=name, runner=runner, conclusion="failure" if log.failures else "success", log=log)

    def fault(self, change, test, runner):
        rate, error = FLAKY.get(test, (0, ""))
        faults = [
            (
                runner == SICK and self.day in SICK_DAYS and self.chance.random() < 0.6,
                "runner",
                self.chance.choice(SICK_ERRORS),
            ),
            *((start <= self.day < end and test == broken, "main", said) for start, end, broken, said in BREAKS),
            (test in change.breaks, "author", change.breaks.get(test)),
            (self.chance.random() < rate, "flake", error),
        ]
        return next(((truth, said) for happens, truth, said in faults if happens), None)


def wrongly_blamed(tally):
    return sum(count for (truth, cause), count in tally.items() if cause == "this-change" and truth != "author")


def share(tally, cause):
    return sum(count for (_, given), count in tally.items() if given == cause) / tally.total()
