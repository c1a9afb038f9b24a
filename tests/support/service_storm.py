"""A busy day's webhooks, delivered twice and out of order to services that get killed, while GitHub misbehaves."""

import itertools
import json
import random
import threading
import time
import uuid
from collections import Counter
from contextlib import ExitStack

import requests
from github_shop import BACKEND, COPY, CULPRIT, FIX, SHOP, TAX, copy, played, tax
from service_process import Service, eventually, free_port, signed

from suitegate.service.server.settings import Settings
from suitegate.service.server.storage.database import Database
from suitegate.service.server.storage.inbox import Inbox

VICTIMS = ("everything", "the worker", "the web process")
STALE_FAKE = "AttributeError: 'FakePool' object has no attribute 'page_size'"


class Storm:
    """An event comes three times on average, and half of the repeats have a new delivery id.

    After about `kill_every` deliveries are done, a service is killed. About as often, the jobs are killed at the
    worst moment: when GitHub has made what one of them asked for, and has not said so yet.
    """

    def __init__(self, github, services, seed, kill_every, patience):
        self.github, self.services, self.kill_every, self.patience = github, services, kill_every, patience
        self.random, self.pace = random.Random(seed), 0.1  # slowly enough to be killed while they arrive
        self.sent, self.accepted, self.kills, self.turns = 0, set(), Counter(), itertools.cycle(VICTIMS)
        self.next_kill, self.made, self.next_cut = self.gap(), 0, self.gap() // 2
        self._answer, github.answer = github.answer, self.answer

    def gap(self):
        return self.random.randint(self.kill_every // 2, self.kill_every * 3 // 2)

    def answer(self, verb, target, headers, data):
        reply = self._answer(verb, target, headers, data)
        if verb == "POST" and target.endswith(("/comments", "/issues", "/dispatches", "/check-runs")):
            self.made += 1
            if self.made >= self.next_cut:
                self.next_cut += self.gap() // 2
                self.kills["jobs, in a write"] += 1
                for service in self.services:
                    service.kill(service.jobs())
        return reply

    def play(self, pulls):
        """Main breaks, `pulls` pull requests are hit and ask for reruns, and the break is fixed."""
        github = self.github
        github.merge(github.open_pull(CULPRIT, "Read the page size"))
        hit, asked = [], []
        for number in range(pulls):
            broken = number % 2 == 0
            pull = github.open_pull(
                copy(f"list(rows)[:{number + 9}]") if broken else tax(number + 21), f"Change {number}"
            )
            failed = {"failed": [BACKEND], "error": STALE_FAKE} if broken else {}
            played(github, github.start_run(pull=pull), [COPY] if broken else [TAX], **failed)
            github.say(pull, "maintainer", "/rerun-test test_tax.py")
            github.say(pull, "maintainer", "/suitegate help")
            hit += [pull] * broken
            asked.append(pull)
        self.deliver()
        self.finish_dispatches(failing=True)
        self.deliver()
        github.merge(github.open_pull(FIX, "Fix the fake"))
        self.deliver()
        self.finish_dispatches(failing=False)
        self.deliver()
        self.check(hit, asked)

    def finish_dispatches(self, failing):
        with self.github.mutex:
            for run in self.github.dispatches:
                if run["status"] != "completed":
                    files = run["_inputs"]["files"].split("\n")
                    red = failing and files == [BACKEND]
                    played(self.github, run, [] if red else files, files if red else [], error=STALE_FAKE)

    def deliver(self):
        with self.github.mutex:
            events, self.github.events = self.github.events, []
        deliveries = [(name, json.dumps(payload).encode(), str(uuid.uuid4())) for name, payload in events]
        for name, body, key in self.random.choices(deliveries, k=2 * len(deliveries)):
            deliveries.append((name, body, self.random.choice([key, str(uuid.uuid4())])))
        self.random.shuffle(deliveries)
        sender = threading.Thread(target=self.send, args=(deliveries,), daemon=True)
        sender.start()

        def worked_off():
            sending, counts = sender.is_alive(), self.services[0].counts()
            if counts["done"] >= self.next_kill:
                time.sleep(self.random.random() / 2)
                self.next_kill = counts["done"] + self.gap()
                self.kill_something()
            time.sleep(self.kill_every / 40)
            return not sending and not counts["waiting"] + counts["working"]

        eventually(worked_off, self.patience)

    def send(self, deliveries):
        """A delivery that is not answered is sent again, as a person would from GitHub's page."""
        choice = random.Random(len(deliveries)).choice
        for name, body, key in deliveries:
            while True:
                try:
                    url = f"{choice(self.services).url}/webhook"
                    if requests.post(url, body, headers=signed(body, name, key), timeout=30).ok:
                        break
                except requests.RequestException:
                    time.sleep(0.3)
            self.sent += 1
            self.accepted.add(key)
            time.sleep(self.pace)

    def kill_something(self):
        service = self.random.choice(self.services)
        kind = next(self.turns)
        family = service.family()
        if kind == "the worker":  # its jobs run on as orphans, beside those of its successor
            service.kill(family[1:2] or family)
        else:
            service.kill(family if kind == "everything" else family[:1])
        self.kills[kind] += 1
        if kind != "the worker" or len(family) < 2:
            service.process.wait()
            service.start()

    def check(self, hit, asked):
        github, service = self.github, self.services[0]
        assert service.counts()["failed"] == 0, service.api("/deliveries", state="failed")
        (issue,) = github.issues.values()
        assert issue["state"] == "closed"
        tests = Counter(run["_inputs"]["files"] for run in github.dispatches)
        assert tests == {TAX: len(asked), BACKEND: 2}, "one for each command, a confirmation and a recovery"
        for pull in asked:
            replies = github.replies(pull)
            wanted = {
                "✅": 1,
                "What it does": 1,
                "A rerun will not help": pull in hit,
                "Update this branch": pull in hit,
            }
            assert {text: sum(text in reply for reply in replies) for text in wanted} == wanted, replies
            assert len(replies) == sum(wanted.values()), replies
        checks = Counter((check["name"], check["head_sha"]) for check in github.checks.values())
        assert set(checks.values()) == {1}
        assert all(("suitegate plan", github.pulls[pull]["head"]["sha"]) in checks for pull in asked)
        recorded = {
            run["id"] for run in service.get(f"/api/v1/repositories/{github.repository}/history").json()["runs"]
        }
        assert {run["id"] for run in github.runs.values() if run["event"] == "pull_request"} <= recorded


def play_storm(folder, github, database_url, pulls, seed, kill_every, patience=600):
    """One service on SQLite, or two on PostgreSQL, each with its own mirror. Fails if anything is lost or doubled."""
    github.advance(days=-1)  # every action moves its clock on
    github.push(SHOP, "Start")
    played(github, github.start_run(event="schedule"), [TAX, BACKEND, COPY])
    options = {"key": github.register_app(), "database_url": database_url, "github_pause": 0.01}
    github.chaos(0.05, seed)
    with ExitStack() as stack:
        services = [
            stack.enter_context(Service(folder / f"service{number}", github, port=free_port(), **options))
            for number in range(2 if database_url else 1)
        ]
        storm = Storm(github, services, seed, kill_every, patience)
        storm.play(pulls)
    database = Database(Settings(repositories=(), data=str(services[0].data), database_url=database_url))
    done = {delivery.id for delivery in Inbox(database).latest("done", None)}
    database.engine.dispose()
    assert storm.accepted <= done
    return storm
