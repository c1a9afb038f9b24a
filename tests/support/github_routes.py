"""The stand-in's REST endpoints. Each takes the world and a request, and returns a status and a body."""

from datetime import UTC, datetime

import yaml
from github_world import public, user

from suitegate.workflows.expressions.evaluation import Scope

REPO = "/repos/{owner}/{repo}"
BODY_LIMIT = 65_536
ROUTES = {}


class Refusal(Exception):
    """Its arguments are a status and a message."""


def route(verb, template):
    def register(handler):
        ROUTES[verb, template if template.startswith(("/user", "/app")) else REPO + template] = handler
        return handler

    return register


def checked(text):
    if len(text) > BODY_LIMIT:
        raise Refusal(422, "Body is too long (maximum is 65536 characters)")
    return text


@route("GET", "/user")
def whoami(world, request):
    if request.login.endswith("[bot]"):
        raise Refusal(403, "Resource not accessible by integration")
    return 200, user(request.login) | {"user_view_type": "private"}


@route("GET", "/installation")
def installation(world, request):
    return 200, {
        "id": 1,
        "app_id": 1,
        "app_slug": "suitegate",
        "account": user(request.owner) | {"name": request.owner},
    }


@route("POST", "/app/installations/{installation_id}/access_tokens")
def installation_token(world, request):
    token = f"ghs_installation{next(world.ids)}"
    world.tokens[token] = "suitegate[bot]"
    return 201, {"token": token, "expires_at": f"{datetime.fromtimestamp(world.time() + 3600, UTC):%FT%TZ}"}


@route("GET", "")
def repository(world, request):
    return 200, world.repo() | world.about


@route("GET", "/rules/branches/{branch}")
def rules(world, request):
    sizes = ("max_entries_to_build", "max_entries_to_merge", "min_entries_to_merge")
    numbers = dict.fromkeys((*sizes, "check_response_timeout_minutes", "min_entries_to_merge_wait_minutes"), 5)
    parameters = numbers | {"grouping_strategy": world.queue_strategy, "merge_method": "SQUASH"}
    return 200, [{"type": "merge_queue", "parameters": parameters}] if world.queue_strategy else []


@route("GET", "/activity")
def activity(world, request):
    push = world.pushes.get((f"{request.owner}/{request.repo}", request.query["ref"].removeprefix("refs/heads/")))
    return 200, [push] if push else []


@route("GET", "/collaborators/{username}/permission")
def permission(world, request):
    return 200, {"permission": world.permissions.get(request.username, "read")}


@route("GET", "/pulls")
def list_pulls(world, request):
    def wanted(pull):
        head = f"{pull['head']['repo']['owner']['login']}:{pull['head']['ref']}"
        return request.query.get("state", "open") in ("all", pull["state"]) and request.query.get("head", head) == head

    return 200, [world.pull(number) for number, pull in reversed(world.pulls.items()) if wanted(pull)]


@route("GET", "/pulls/{pull_number}")
def get_pull(world, request):
    return 200, world.pull(int(request.pull_number))


@route("GET", "/pulls/{pull_number}/files")
def pull_files(world, request):
    pull = world.pulls[int(request.pull_number)]
    span = f"{pull['base']['sha']}...{pull['head']['sha']}"
    patches = {
        path: world.git("diff", span, "--", path) for path in world.git("diff", "--name-only", span).splitlines()
    }
    return 200, [
        {"filename": path, "status": "modified", "patch": text[text.find("@@") :]} for path, text in patches.items()
    ]


@route("GET", "/pulls/{pull_number}/comments")
def list_review_comments(world, request):
    return 200, world.pulls[int(request.pull_number)].setdefault("_review_comments", [])


@route("POST", "/pulls/{pull_number}/comments")
def add_review_comment(world, request):
    now = world.tick()
    comment = request.body | {"id": next(world.ids), "user": user(request.login), "created_at": now, "updated_at": now}
    list_review_comments(world, request)[1].append(comment)
    return 201, comment


@route("PATCH", "/pulls/{pull_number}")
def edit_pull(world, request):
    world.pulls[int(request.pull_number)]["body"] = checked(request.body["body"])
    return get_pull(world, request)


@route("GET", "/commits/{commit_sha}/pulls")
def pulls_of_commit(world, request):
    return 200, [world.pull(n) for n, pull in world.pulls.items() if pull.get("merge_commit_sha") == request.commit_sha]


@route("GET", "/issues")
def list_issues(world, request):
    def wanted(issue):
        labelled = set(request.query.get("labels", "").split(",")) <= {"", *(x["name"] for x in issue["labels"])}
        return labelled and request.query.get("state", "open") in ("all", issue["state"])

    newest_first = sorted(filter(wanted, world.issues.values()), key=lambda issue: issue["updated_at"], reverse=True)
    return 200, newest_first


@route("POST", "/issues")
def open_issue(world, request):
    if world.about.get("has_issues") is False:
        raise Refusal(410, "Issues has been disabled in this repository.")
    body, number = checked(request.body["body"]), next(world.numbers)
    world.issues[number] = {
        "number": number,
        "title": request.body["title"],
        "body": body,
        "state": "open",
        "user": user(request.login),
        "labels": [{"name": name} for name in request.body.get("labels", [])],
        "updated_at": world.tick(),
        "html_url": f"{world.html_url}/issues/{number}",
    }
    return 201, world.issues[number]


@route("PATCH", "/issues/{issue_number}")
def edit_issue(world, request):
    checked(request.body.get("body", ""))
    world.issues[int(request.issue_number)] |= request.body | {"updated_at": world.tick()}
    return 200, world.issues[int(request.issue_number)]


@route("POST", "/issues/{issue_number}/labels")
def add_labels(world, request):
    labels = world.pulls[int(request.issue_number)]["labels"]
    labels += [{"name": name} for name in request.body["labels"] if {"name": name} not in labels]
    return 200, labels


@route("GET", "/issues/comments")
def recent_comments(world, request):
    return 200, [c for c in world.comments.values() if c["updated_at"] >= request.query.get("since", "")]


@route("GET", "/issues/{issue_number}")
def get_issue(world, request):
    return 200, world.issues[int(request.issue_number)]


@route("GET", "/issues/comments/{comment_id}")
def get_comment(world, request):
    return 200, world.comments[int(request.comment_id)]


@route("PATCH", "/issues/comments/{comment_id}")
def edit_comment(world, request):
    world.comments[int(request.comment_id)] |= {"body": checked(request.body["body"]), "updated_at": world.tick()}
    return get_comment(world, request)


@route("POST", "/issues/comments/{comment_id}/reactions")
def react(world, request):
    reaction = (world.comments[int(request.comment_id)]["id"], request.body["content"])
    if reaction in world.reactions:
        return 200, request.body
    world.reactions.append(reaction)
    return 201, request.body


@route("GET", "/issues/{issue_number}/comments")
def list_comments(world, request):
    return 200, [c for c in world.comments.values() if c["_number"] == int(request.issue_number)]


@route("POST", "/issues/{issue_number}/comments")
def add_comment(world, request):
    number = (world.pulls | world.issues)[int(request.issue_number)]["number"]
    comment = world.add_comment(number, request.login, checked(request.body["body"]))
    world.comment_event(comment, "created", request.login)
    return 201, comment


@route("POST", "/labels")
def create_label(world, request):
    name = request.body["name"]
    if not world.may_create_labels:
        raise Refusal(403, "You do not have permission to create labels on this repository.")
    if name in world.labels or len(name) > 50 or len(request.body.get("description", "")) > 100:
        raise Refusal(422, "Validation Failed")
    world.labels[name] = request.body
    return 201, request.body


@route("GET", "/labels/{name}")
def get_label(world, request):
    return 200, world.labels[request.name]


@route("DELETE", "/labels/{name}")
def delete_label(world, request):
    del world.labels[request.name]
    return 204, None


@route("GET", "/commits/{ref}/check-runs")
def list_checks(world, request):
    checks = [check for check in world.checks.values() if check["head_sha"] == request.ref]
    return 200, {"check_runs": [c for c in checks if request.query.get("check_name", c["name"]) == c["name"]]}


@route("POST", "/check-runs")
def create_check(world, request):
    if not request.login.endswith("[bot]"):
        raise Refusal(403, "You must authenticate via a GitHub App.")
    key = next(world.ids)
    world.checks[key] = request.body | {"id": key}
    return 201, world.checks[key]


@route("PATCH", "/check-runs/{check_run_id}")
def edit_check(world, request):
    world.checks[int(request.check_run_id)] |= request.body
    return 200, world.checks[int(request.check_run_id)]


@route("GET", "/check-runs/{check_run_id}/annotations")
def annotations(world, request):
    return 200, [{"message": message} for message in world.jobs[int(request.check_run_id)].get("_notices", [])]


@route("GET", "/actions/runs")
@route("GET", "/actions/workflows/{workflow_id}/runs")
def list_runs(world, request):
    def wanted(run):
        facts = {"event": run["event"], "branch": run["head_branch"], "head_sha": run["head_sha"]}
        return (
            all(request.query.get(name, value) == value for name, value in facts.items())
            and request.query.get("status", run["status"]) in (run["status"], run["conclusion"])
            and run["created_at"] >= request.query.get("created", "").removeprefix(">=")
            and run["path"].endswith("/" + getattr(request, "workflow_id", run["path"].rpartition("/")[2]))
        )

    listed = [run for run in reversed(world.runs.values()) if wanted(run) and not run.get("_unlisted")]
    for run in world.runs.values():
        run["_unlisted"] = max(run.get("_unlisted", 0) - 1, 0)
    return 200, {"workflow_runs": listed}


@route("GET", "/actions/runs/{run_id}")
def get_run(world, request):
    return 200, public(world.runs[int(request.run_id)])


@route("GET", "/actions/runs/{run_id}/jobs")
def list_jobs(world, request):
    run = world.runs[int(request.run_id)]
    every = [job for job in world.jobs.values() if job["run_id"] == run["id"]]
    return 200, {"jobs": every if request.query.get("filter") == "all" else world.jobs_of(run)}


@route("GET", "/actions/jobs/{job_id}/logs")
def job_log(world, request):
    job = world.jobs[int(request.job_id)]
    if job.get("_unstored"):
        job["_unstored"] -= 1
        raise Refusal(404, "Not Found")
    if (log := job["_log"]) is None:
        raise Refusal(410, "Gone")
    return 302, log


@route("GET", "/actions/runs/{run_id}/artifacts")
def list_artifacts(world, request):
    return 200, {"artifacts": [a for a in world.artifacts.values() if a["_run"] == int(request.run_id)]}


@route("GET", "/actions/artifacts/{artifact_id}/{archive_format}")
def download_artifact(world, request):
    return 302, world.artifacts[int(request.artifact_id)]["_zip"]


@route("POST", "/actions/runs/{run_id}/rerun")
@route("POST", "/actions/runs/{run_id}/rerun-failed-jobs")
def rerun(world, request):
    run = world.runs[int(request.run_id)]
    if run["status"] != "completed":
        raise Refusal(403, "This workflow is already running")
    run |= {"status": "queued", "conclusion": None, "run_attempt": run["run_attempt"] + 1}
    run["run_started_at"] = world.tick()
    world.reruns.append((run["id"], request.path.rpartition("/")[2]))
    return 201, {}


@route("POST", "/actions/workflows/{workflow_id}/dispatches")
def dispatch(world, request):
    """Checks the inputs against the workflow file on that branch, as GitHub does."""
    ref, given = request.body["ref"], request.body.get("inputs", {})
    file = f"refs/heads/{ref}:.github/workflows/{request.workflow_id}"
    if (text := world.git("-C", world.bare, "show", file, check=False)) is None:
        raise Refusal(422, f"No ref found for: {ref}, or it lacks the workflow")
    workflow = yaml.safe_load(text)
    declared = (workflow[True]["workflow_dispatch"] or {}).get("inputs", {})
    inputs = {name: spec.get("default", "") for name, spec in declared.items()} | given
    for name, value in inputs.items():
        spec = declared.get(name)
        if spec is None or (spec.get("required") and not value) or value not in spec.get("options", [value]):
            raise Refusal(422, f"Input {name} is unexpected, missing or not allowed")
    if sum(len(value) for value in given.values()) > 65_535:
        raise Refusal(422, "inputs are too large")
    title = Scope({"inputs": inputs}).text(workflow.get("run-name", ""))
    title = title if len(title) <= 512 else title[:512] + "..."
    run = world.start_run(request.workflow_id, "workflow_dispatch", branch=ref, title=title)
    run |= {"_inputs": inputs, "_unlisted": world.list_lag}
    world.dispatches.append(run)
    return 204, None
