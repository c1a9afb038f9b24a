from github_incident import play_incident
from github_shop import BACKEND
from github_standin import StandIn
from service_process import SECRET, Service


def test_the_incident_from_merge_to_close_through_webhooks(tmp_path):
    with StandIn(tmp_path / "github") as github:
        key = github.register_app()
        with Service(tmp_path / "service", github, key=key) as service:
            issue = play_incident(github, service.deliver)
            (incident,) = service.api("incidents")
            page = service.get(f"/r/acme/shop/incidents/{issue['number']}").text
            results = service.api("results", test=BACKEND)
            bystander = service.api("pulls/2")

    assert (incident["number"], incident["open"], incident["escape"]) == (issue["number"], False, "filter-gap")
    assert (incident["culprit"]["pr"], incident["pulls"], incident["tests"]) == (1, [2, 3], [BACKEND])
    assert incident["until"] > incident["since"]
    assert "Filter gap" in page and 'class="culprit"' in page
    assert [result["outcome"] for result in results] == ["passed"] * 2 + ["failed"] * 3 + ["passed"]
    assert [verdict["cause"] for verdict in bystander["runs"][0]["triage"]["verdicts"]] == ["broken-on-main"]
    names = [check["name"] for check in github.checks.values()]
    assert (names.count("suitegate plan"), names.count("suitegate triage of ci.yml")) == (3, 2)

    secrets = [SECRET, key.splitlines()[1], *(token for token in github.tokens if "installation" in token)]
    written = [service.log_file, *(path for path in service.data.rglob("*") if path.is_file())]
    assert len(secrets) > 2 and any(path.name == "config" for path in written)
    assert [path for path in written for secret in secrets if secret.encode() in path.read_bytes()] == []
    assert "Traceback" not in service.log
