"""What the stand-in for GitHub knows, and what people and runners do to it. Branches live in a real bare repository."""

import io
import itertools
import os
import subprocess
import threading
import time
import zipfile
from datetime import UTC, datetime, timedelta

BOT = "github-actions[bot]"


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def public(item):
    """Without the keys that only the stand-in keeps."""
    return {key: value for key, value in item.items() if not key.startswith("_")}


class World:
    def __init__(self, folder, repository, url):
        self.folder, self.repository, self.url = folder, repository, url
        self.html_url = f"{url}/{repository}"
        self.clone_url = f"{self.html_url}.git"
        self.bare, self.work = folder / f"{repository}.git", folder / "work"
        self.mutex = threading.RLock()
        self.ahead = 0.0
        self.ids = itertools.count(1000)
        self.numbers = itertools.count(1)
        self.permissions = {"maintainer": "write"}
        self.about, self.queue_strategy, self.may_create_labels = {}, None, True
        self.issues, self.pulls, self.comments, self.runs, self.checks, self.labels = {}, {}, {}, {}, {}, {}
        self.artifacts, self.jobs, self.pushes = {}, {}, {}
        self.reactions, self.dispatches, self.reruns, self.events = [], [], [], []
        self.work.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")
        self.git("init", "-q", "--bare", "-b", "main", self.bare)
        for setting in ("uploadpack.allowAnySHA1InWant", "uploadpack.allowFilter"):
            self.git("-C", self.bare, "config", setting, "true")

    # The clock: real time, pushed ahead by every action so that no two share a second

    def time(self):
        return time.time() + self.ahead

    def advance(self, **delta):
        self.ahead += timedelta(**delta).total_seconds()

    def tick(self):
        self.ahead += 1
        return datetime.fromtimestamp(self.time(), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    # Git

    def git(self, *args, check=True):
        who = {"NAME": "Someone", "EMAIL": "someone@example.invalid", "DATE": f"{self.time():.0f} +0000"}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()}
        env |= {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(["git", *map(str, args)], cwd=self.work, env=env, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return None if done.returncode else done.stdout.strip()

    def tip(self, ref="main"):
        return self.git("-C", self.bare, "rev-parse", "--verify", "-q", ref, check=False)

    def commit(self, parent, files, message):
        if parent:
            self.git("checkout", "-q", "--detach", parent)
        for path, text in files.items():
            target = self.work / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink() if text is None else target.write_text(text)
        self.tick()
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def set_ref(self, ref, commit):
        self.git("push", "-q", "-f", self.bare, f"{commit}:{ref}")

    def push(self, files, message="Change", branch="main", parent=None):
        """Commit to a branch of the repository; `parent` makes it a force push. Returns the commit."""
        return self._move(branch, self.commit(parent or self.tip(branch) or self.tip(), files, message))

    def _move(self, branch, commit):
        before = self.tip(branch) or "0" * 40
        self.set_ref(f"refs/heads/{branch}", commit)
        self.emit("push", ref=f"refs/heads/{branch}", before=before, after=commit)
        return commit

    # Pull requests

    def repo(self, full_name=None):
        name = full_name or self.repository
        pushed = max((push["timestamp"] for (repo, _), push in self.pushes.items() if repo == name), default=None)
        return {
            "full_name": name,
            "name": name.partition("/")[2],
            "owner": user(name.partition("/")[0]),
            "html_url": f"{self.url}/{name}",
            "clone_url": f"{self.url}/{name}.git",
            "default_branch": "main",
            "pushed_at": pushed or "2020-01-01T00:00:00Z",
        }

    def open_pull(self, files, title="Change", author="author", branch=None, base="main", fork=False, labels=()):
        """Returns its number."""
        number = next(self.numbers)
        source = f"{author}/{self.repository.partition('/')[2]}" if fork else self.repository
        self.pulls[number] = {
            "number": number,
            "title": title,
            "body": None,
            "state": "open",
            "user": user(author),
            "labels": [{"name": name} for name in labels],
            "html_url": f"{self.html_url}/pull/{number}",
            "created_at": self.tick(),
            "merged_at": None,
            "head": {"ref": branch or f"change-{number}", "sha": self.tip(base), "repo": self.repo(source)},
            "base": {"ref": base, "sha": self.tip(base), "repo": self.repo()},
        }
        self.update_pull(number, files, title, action="opened")
        return number

    def update_pull(self, number, files, message="More", action="synchronize"):
        """Push to a pull request. Returns its head."""
        head = self.pulls[number]["head"]
        source = head["repo"]["full_name"]
        before = {"before": head["sha"]} if action == "synchronize" else {}
        head["sha"] = self.commit(head["sha"], files, message)
        self.set_ref(f"refs/pull/{number}/head", head["sha"])
        if source == self.repository:
            self.set_ref(f"refs/heads/{head['ref']}", head["sha"])
        self.pushes[source, head["ref"]] = {"after": head["sha"], "timestamp": self.tick()}
        self.test_merge(number)
        self.emit("pull_request", action=action, number=number, pull_request=self.pull(number), **before)
        return head["sha"]

    def test_merge(self, number):
        """Make the merge commit that CI tests, on the base as it is now. None if they conflict."""
        pull = self.pulls[number]
        base, head = self.tip(pull["base"]["ref"]), pull["head"]["sha"]
        pull["base"]["sha"], pull["_merge"] = base, None
        if tree := self.git("merge-tree", "--write-tree", base, head, check=False):
            pull["_merge"] = self.git("commit-tree", tree, "-p", base, "-p", head, "-m", f"Merge {head} into {base}")
            self.set_ref(f"refs/pull/{number}/merge", pull["_merge"])
        return pull["_merge"]

    def retarget(self, number, base):
        """Like GitHub, this leaves the merge commit on the old base for now."""
        pull = self.pulls[number]
        changes = {"base": {"ref": {"from": pull["base"]["ref"]}, "sha": {"from": pull["base"]["sha"]}}}
        pull["base"] |= {"ref": base, "sha": self.tip(base)}
        return self.emit("pull_request", action="edited", changes=changes, pull_request=self.pull(number))

    def label(self, number, name):
        self.pulls[number]["labels"].append({"name": name})
        return self.emit("pull_request", action="labeled", label={"name": name}, pull_request=self.pull(number))

    def merge(self, number):
        """Squash and merge. Returns the commit."""
        pull = self.pulls[number]
        tree = self.test_merge(number) + "^{tree}"
        pull |= {"state": "closed", "merged_at": self.tick()}
        commit = self.git("commit-tree", tree, "-p", pull["base"]["sha"], "-m", f"{pull['title']} (#{number})")
        pull["merge_commit_sha"] = commit
        self.emit("pull_request", action="closed", number=number, pull_request=self.pull(number))
        return self._move(pull["base"]["ref"], commit)

    def pull(self, number):
        pull = public(self.pulls[number])
        head = pull["head"] | {"repo": self.repo(pull["head"]["repo"]["full_name"])}
        return pull | {"head": head, "base": dict(pull["base"]), "labels": list(pull["labels"])}

    # Comments

    def add_comment(self, number, login, body):
        key, now = next(self.ids), self.tick()
        self.comments[key] = {
            "id": key,
            "body": body,
            "user": user(login),
            "created_at": now,
            "updated_at": now,
            "html_url": f"{self.html_url}/{'pull' if number in self.pulls else 'issues'}/{number}#issuecomment-{key}",
            "_number": number,
        }
        return self.comments[key]

    def say(self, number, login, body):
        """Comment as a person. Returns the `issue_comment` payload."""
        return self.comment_event(self.add_comment(number, login, body), "created", login)

    def edit(self, comment_id, login, body):
        self.comments[comment_id] |= {"body": body, "updated_at": self.tick()}
        return self.comment_event(self.comments[comment_id], "edited", login)

    def comment_event(self, comment, action, sender):
        number = comment["_number"]
        issue = {"number": number}
        if number in self.pulls:
            issue |= {key: self.pulls[number][key] for key in ("state", "user", "html_url")}
            issue["pull_request"] = {"html_url": issue["html_url"]}
        return self.emit("issue_comment", action=action, issue=issue, comment=public(comment), sender=user(sender))

    def replies(self, number):
        """The bodies of suitegate's comments on an issue or a pull request."""
        ours = [user(BOT), user("suitegate[bot]")]
        return [c["body"] for c in self.comments.values() if c["_number"] == number and c["user"] in ours]

    # Runs

    def start_run(self, workflow="suitegate.yml", event="pull_request", *, pull=None, branch="main", title=""):
        """A run of a pull request as it is now, or of a branch's tip. `_checkout` is its GITHUB_SHA."""
        key, now = next(self.ids), self.tick()
        head = self.pulls[pull]["head"] if pull else {"ref": branch, "sha": self.tip(branch), "repo": self.repo()}
        self.runs[key] = {
            "id": key,
            "name": workflow.rpartition(".")[0],
            "path": f".github/workflows/{workflow}",
            "display_title": title or workflow,
            "event": event,
            "head_branch": head["ref"],
            "head_sha": head["sha"],
            "head_repository": head["repo"],
            "repository": self.repo(),
            "status": "in_progress",
            "conclusion": None,
            "run_attempt": 1,
            "created_at": now,
            "run_started_at": now,
            "updated_at": now,
            "html_url": f"{self.html_url}/actions/runs/{key}",
            "_checkout": self.pulls[pull]["_merge"] if pull else head["sha"],
        }
        return self.runs[key]

    def add_job(self, run, name, conclusion, log="", labels=()):
        """A finished job. Its log is served as GitHub does, with a BOM and timestamps; None means expired."""
        key, now = next(self.ids), self.tick()
        stamped = "\ufeff" + "".join(f"{now[:-1]}.0000000Z {line}\n" for line in (log or "").splitlines())
        self.jobs[key] = {
            "id": key,
            "run_id": run["id"],
            "run_attempt": run["run_attempt"],
            "name": name,
            "status": "completed",
            "conclusion": conclusion,
            "labels": list(labels),
            "started_at": now,
            "completed_at": now,
            "html_url": f"{run['html_url']}/job/{key}",
            "_log": None if log is None else stamped.encode(),
        }
        return self.jobs[key]

    def jobs_of(self, run):
        return [j for j in self.jobs.values() if (j["run_id"], j["run_attempt"]) == (run["id"], run["run_attempt"])]

    def upload(self, run, name, files):
        """An artifact of {name: bytes}, in place of one of the same name."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, data in files.items():
                archive.writestr(path, data)
        self.artifacts = {k: a for k, a in self.artifacts.items() if (a["_run"], a["name"]) != (run["id"], name)}
        key, data = next(self.ids), packed.getvalue()
        artifact = {"id": key, "name": name, "size_in_bytes": len(data), "expired": False}
        self.artifacts[key] = artifact | {"_run": run["id"], "_zip": data}

    def finish(self, run, conclusion=None):
        """Complete a run, by default as its jobs went. Returns the `workflow_run` payload."""
        red = any(job["conclusion"] == "failure" for job in self.jobs_of(run))
        run |= {"status": "completed", "conclusion": conclusion or ("failure" if red else "success")}
        run["updated_at"] = self.tick()
        return self.emit("workflow_run", action="completed", workflow_run=public(run))

    def emit(self, name, **payload):
        """Note the webhook that GitHub would send."""
        payload = {"repository": self.repo(), "installation": {"id": 1}, "sender": user("someone")} | payload
        self.events.append((name, payload))
        return payload
