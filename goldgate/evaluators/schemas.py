"""Checks of a reply against a JSON Schema or a pydantic model. `jsonschema` loads only when a case has a schema."""

import json
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from pydantic import BaseModel, ValidationError

from goldgate.cases.case import Case
from goldgate.errors import InputError, field_problems
from goldgate.evaluators.matching import canonical, is_number
from goldgate.evaluators.patterns import compiled, search
from goldgate.evaluators.score import Score
from goldgate.evaluators.structure import NOT_JSON, not_json, parse_json, unfenced
from goldgate.evaluators.wording import CUT, show, verdict
from goldgate.trace import Trace


@cache
def _extended(draft: Any) -> Any:
    """The draft's validator, with users' patterns run under our time limit, and `multipleOf` worked in decimal."""
    from jsonschema import ValidationError as Violation
    from jsonschema.validators import extend

    def pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[Violation]:
        if isinstance(value, str) and not search(pattern, value):
            yield Violation(f"{value!r} does not match {pattern!r}")

    def pattern_properties(validator: Any, patterns: Any, value: Any, schema: Any) -> Iterator[Violation]:
        for key in value if isinstance(value, dict) else ():
            for pattern, subschema in patterns.items():
                if search(pattern, key):
                    yield from validator.descend(value[key], subschema, path=key)

    def additional_properties(validator: Any, allowed: Any, value: Any, schema: Any) -> Any:
        if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
            value = {key: item for key, item in value.items() if not any(search(p, key) for p in patterns)}
        named = {"properties": schema.get("properties", {})}
        return draft.VALIDATORS["additionalProperties"](validator, allowed, value, named)

    def multiple_of(validator: Any, step: float, value: Any, schema: Any) -> Iterator[Violation]:
        if is_number(value) and Fraction(str(value)) % Fraction(str(step)):
            yield Violation(f"{value!r} is not a multiple of {step}")

    def unique_items(validator: Any, unique: bool, value: Any, schema: Any) -> Iterator[Violation]:
        """The stock keyword compares every pair of objects."""
        if unique and isinstance(value, list) and len(set(map(canonical, value))) < len(value):
            yield Violation("it repeats an item")

    keywords: dict[str, Any] = {"patternProperties": pattern_properties, "additionalProperties": additional_properties}
    keywords |= {"pattern": pattern, "multipleOf": multiple_of, "uniqueItems": unique_items}
    return extend(draft, keywords)  # type: ignore[no-untyped-call]


def _check_parts(resource: Any, resolver: Any) -> None:
    from referencing.exceptions import Unresolvable

    if isinstance(schema := resource.contents, dict):
        for pattern in [*schema.get("patternProperties", ()), schema.get("pattern", "")]:
            compiled(pattern)
        if "$ref" in schema:
            try:
                resolver.lookup(schema["$ref"])
            except Unresolvable:
                raise InputError(
                    f"the $ref {show(schema['$ref'])} is not inside the schema, and nothing is fetched; use $defs"
                ) from None
    for part in resource.subresources():
        _check_parts(part, resolver.in_subresource(part))


@lru_cache(maxsize=4096)
def _validator(schema_json: str) -> Any:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry, Resource
    from referencing.jsonschema import DRAFT202012

    schema = json.loads(schema_json)
    draft = validator_for(schema, default=Draft202012Validator)
    resource = Resource.from_contents(schema, default_specification=DRAFT202012)
    _check_parts(resource, Registry().resolver_with_root(resource))
    # With `$schema` in place, a `$ref` to the root would bring back the stock validator.
    schema.pop("$schema", None)
    # An empty registry has no way to retrieve; the default one would fetch.
    return _extended(draft)(schema, registry=Registry(), format_checker=draft.FORMAT_CHECKER)


def validator(schema: dict[str, Any]) -> Any:
    """Raises `InputError` for a bad pattern or `$ref`. `Case` has checked the rest of the schema."""
    return _validator(json.dumps(schema))


def expected_json_schema(case: Case, trace: Trace) -> Score:
    reply = parse_json(trace.output)
    if reply is NOT_JSON:
        return not_json("expected_json_schema", trace.output)
    problems = []
    for error in islice(validator(case.expected_json_schema or {}).iter_errors(reply), 100):
        if error.validator in (None, "required", "additionalProperties"):
            problem = error.message[:200] + CUT * (len(error.message) > 200)
        else:
            problem = f"expected {error.validator} {show(error.validator_value)}, got {show(error.instance)}"
        problems.append(f"{error.json_path}: {problem}")
    return verdict("expected_json_schema", problems)


def fits_model(model: type[BaseModel], trace: Trace) -> Score:
    try:
        model.model_validate_json(unfenced(trace.output))
    except ValidationError as error:
        problems = "; ".join(field_problems(error)[:3])
        return verdict("expected_model", [f"expected a {model.__name__} ({problems}), got {show(trace.output)}"])
    return Score(True, name="expected_model")
