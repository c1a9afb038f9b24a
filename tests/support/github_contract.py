"""GitHub's published OpenAPI description, as a check on the stand-in's traffic."""

import functools
import json
import re
from pathlib import Path

from openapi_schema_validator import OAS30Validator, oas30_format_checker

TOOLS = Path(__file__).parents[2] / ".tools"
DESCRIPTION = TOOLS / "api.github.com.json"
FILLERS = {"integer": 0, "number": 0, "boolean": False, "array": [], "string": ""}
FORMATS = {"date-time": "2020-01-01T00:00:00Z", "uri": "urn:unused", "email": "nobody@example.invalid"}


@functools.cache
def published():
    """The contract, or None where install_github_tools.sh has not run."""
    return Contract(json.loads(DESCRIPTION.read_bytes())) if DESCRIPTION.exists() else None


class Contract:
    def __init__(self, description):
        self.description = description
        self.inlined = {}
        self.valid = set()

    def operation(self, verb, template):
        if (verb, template) not in self.inlined:
            self.inlined[verb, template] = self._inline(self.description["paths"][template][verb.lower()])
        return self.inlined[verb, template]

    def request_faults(self, verb, template, query, body):
        operation = self.operation(verb, template)
        known = {p["name"]: p["schema"] for p in operation.get("parameters", []) if p["in"] == "query"}
        for name, value in query.items():
            if name not in known:
                yield f"unknown parameter {name}"
            elif name != "created":  # described as a date, documented as a search range
                yield from self._faults(known[name], int(value) if known[name].get("type") == "integer" else value)
        schema = _json_schema(operation.get("requestBody", {}))
        if body is None:
            if operation.get("requestBody", {}).get("required"):
                yield "a body is required"
        elif schema is None:
            yield "no body is expected"
        else:
            yield from self._faults(schema, body)
            if "properties" in schema:
                yield from (f"unknown field {name}" for name in body if name not in schema["properties"])

    def reply(self, verb, template, status, body):
        """The reply with the required fields that the stand-in does not model filled in, and its faults."""
        responses = self.operation(verb, template)["responses"]
        if str(status) not in responses:
            # The description lists few of the refusals that GitHub really gives.
            return body, [] if status >= 400 else [f"undocumented status {status}"]
        schema = _json_schema(responses[str(status)])
        if schema is None or body is None:
            return body, [] if status >= 400 or schema is body else [f"status {status} and its body disagree"]
        faults = []
        body = _complete(schema, body, faults)
        return body, faults + list(self._faults(schema, body))

    def _faults(self, schema, value):
        # Lists are polled, so each item is validated only when it has changed.
        if schema.get("type") == "array" and isinstance(value, list):
            for item in value:
                yield from self._faults(schema["items"], item)
        elif isinstance(value, dict) and "total_count" in value:
            for name, part in value.items():
                yield from self._faults(schema["properties"][name], part)
        elif (key := (id(schema), json.dumps(value))) not in self.valid:
            errors = list(OAS30Validator(schema, format_checker=oas30_format_checker).iter_errors(value))
            yield from (f"{error.json_path}: {error.message[:200]}" for error in errors)
            if not errors:
                self.valid.add(key)

    def _inline(self, node):
        if isinstance(node, list):
            return [self._inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if reference := node.get("$ref"):
            if reference not in self.inlined:
                target = functools.reduce(dict.get, reference.split("/")[1:], self.description)
                self.inlined[reference] = self._inline(target)
            return self.inlined[reference]
        return {key: self._inline(value) for key, value in node.items() if key not in ("examples", "discriminator")}


def _json_schema(part):
    return part.get("content", {}).get("application/json", {}).get("schema")


def _complete(schema, value, faults):
    if len(parts := schema.get("allOf", [])) > 1:  # as an installation's account, which is a user and an enterprise
        fields = {name: field for part in reversed(parts) for name, field in part.get("properties", {}).items()}
        schema = {"properties": fields, "required": [name for part in parts for name in part.get("required", [])]}
    if not schema.get("properties") and (choices := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf")):
        schema = choices[0]
    if isinstance(value, list):
        return [_complete(schema.get("items", {}), item, faults) for item in value]
    if not isinstance(value, dict) or not schema.get("properties"):
        return value
    fields = schema["properties"]
    if not schema.get("additionalProperties"):
        faults += [f"invented field {name}" for name in value if name not in fields]
    undescribed = {"nullable": True}  # a few required fields are missing from `properties`
    filled = {name: _filler(fields.get(name, undescribed)) for name in schema.get("required", []) if name not in value}
    return filled | {name: _complete(fields.get(name, {}), part, faults) for name, part in value.items()}


def _filler(schema):
    if "allOf" in schema:  # `nullable` beside it does not reach the schema inside
        return _filler(schema["allOf"][0])
    if schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "string":
        return FORMATS.get(schema.get("format"), "")
    return FILLERS[schema["type"]] if schema.get("type") in FILLERS else _complete(schema, {}, [])


def pattern_of(template):
    return re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template))
