"""Tools and the owner's calls, each declared once. A signature is the schema, a docstring the description."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Any, TypeVar, cast, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from brain.access.grants import Mode, Pack, ToolSet
from brain.access.rights import Rights
from brain.base.errors import BrainError, Code, Json
from brain.base.replies.merging import Joining, Spanning
from brain.framework.arguments import FILTER_FIELDS, LATER, NAMES_FILE, filters_from
from indexer.filters import Filters

Handler = TypeVar("Handler", bound=Callable[..., Mapping[str, object]])
NOTES = (ToolSet.NOTES,)
PAGES = (ToolSet.PAGES,)
RESEARCH = (ToolSet.RESEARCH,)
BOTH = NOTES + PAGES
EVERY_SET = tuple(ToolSet)

_SYNONYMS = {"k": "limit", "folder": "scope"}
_OF_ONE_VAULT = ("daily", "approval_id", "operation_id", "change_id")
"""These arguments name something that only one vault has, as those that name a file do."""
_CONFIG = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
TOOLS: dict[str, Tool] = {}
OWNER_CALLS: dict[str, Tool] = {}
"""Both fill as `brain.features` imports its modules."""


@dataclass(frozen=True)
class Tool:
    name: str
    handler: Callable[..., Mapping[str, object]]
    pack: Pack = Pack.STANDARD
    mode: Mode = Mode.READ
    sets: tuple[ToolSet, ...] = NOTES
    limit: tuple[int, int] | None = None
    """The default and the most rows of a page. A tool with a limit takes `limit` and `cursor`."""
    cursor: bool = False
    """Whether it takes `cursor` though it has no limit."""
    finds: tuple[str, ...] = ()
    """The keys of the reply that hold what it found. If all are empty, the coverage is `no_results`."""
    joining: Joining = "side by side"
    """How the replies of several vaults become one."""
    side_by_side_with: tuple[str, ...] = ()
    """The arguments with which those replies stand side by side, whatever `joining` says."""
    read_only: bool = True
    destructive: bool = False
    idempotent: bool = True
    needs_model: bool = False
    """Whether it can only fail with the model `none`. It is then not listed."""
    embeds: Callable[[Json], bool] | None = None
    """This tells from arguments that are not yet validated whether the handler will embed the `query` as it is."""
    explains_filters: bool = False
    """Whether its schema describes each filter. The other tools leave that to these, which keeps `tools/list` small."""
    tells_coverage: bool = True
    """Whether a Reader's reply says how complete the index was. One that is not drawn from it need not."""
    resource: bool = False
    """It serves a resource, and is not listed."""
    stands_for: tuple[str, ...] = ()
    """The tools that a resource does the work of. It is closed while one of them needs approval."""

    @cached_property
    def _hints(self) -> dict[str, Any]:
        hints = get_type_hints(self.handler, include_extras=True)
        return {name: hints[name] for name in inspect.signature(self.handler).parameters}

    @property
    def receiver(self) -> type[Any]:
        """The class of the handler's first parameter, which the gate builds for each request."""
        first: type[Any] = next(iter(self._hints.values()))
        return first

    @property
    def reply_type(self) -> Any:
        return get_type_hints(self.handler)["return"]

    @property
    def spanning(self) -> Spanning:
        return {
            "joining": self.joining,
            "names_one": [*self.file_arguments, *_OF_ONE_VAULT],
            "side_by_side_with": list(self.side_by_side_with),
        }

    @cached_property
    def file_arguments(self) -> list[str]:
        return [name for name, hint in self._hints.items() if NAMES_FILE in getattr(hint, "__metadata__", ())]

    def asked(self, arguments: Json) -> Json:
        """Return validated arguments without the LATER ones that are at their defaults."""
        fields = self._model.model_fields
        later = {name for name, field in fields.items() if LATER in field.metadata}
        return {name: value for name, value in arguments.items() if name not in later or value != fields[name].default}

    @cached_property
    def _model(self) -> type[BaseModel]:
        fields: dict[str, Any] = {}
        for parameter in list(inspect.signature(self.handler).parameters.values())[1:]:
            hint = self._hints[parameter.name]
            if hint is Filters:
                fields |= FILTER_FIELDS
            else:
                fields[parameter.name] = (hint, ... if parameter.default is parameter.empty else parameter.default)
        if self.limit:
            default, most = self.limit
            fields["limit"] = (Annotated[int, Field(ge=1, json_schema_extra={"maximum": most})], default)
        if self.limit or self.cursor:
            fields["cursor"] = (str, "")
        if self.mode != Mode.READ:
            fields.setdefault("idempotency_key", (str, ""))
        model: type[BaseModel] = create_model(self.name, __config__=_CONFIG, **fields)
        return model

    @cached_property
    def listing(self) -> Json:
        """The tool as `tools/list` shows it."""
        schema = self._model.model_json_schema()
        definitions = schema.get("$defs", {})
        properties = {name: _flat(field, definitions) for name, field in schema["properties"].items()}
        if Filters in self._hints.values() and not self.explains_filters:
            for name in FILTER_FIELDS.keys() - {"scope"}:
                properties[name].pop("description", None)
        required = {"required": schema["required"]} if "required" in schema else {}
        return {
            "name": self.name,
            "title": self.name.replace("_", " ").capitalize(),
            "description": " ".join((self.handler.__doc__ or "").split()),
            "inputSchema": {"type": "object", "properties": properties, **required},
            "annotations": {
                "readOnlyHint": self.read_only,
                "destructiveHint": self.destructive,
                "idempotentHint": self.idempotent,
                "openWorldHint": False,
            },
        }

    @property
    def guarded_listing(self) -> Json:
        """The listing with `approval_id`, of which a client would not know otherwise."""
        schema = self.listing["inputSchema"]
        properties = schema["properties"] | {"approval_id": schema["properties"].get("approval_id", {"type": "string"})}
        return self.listing | {"inputSchema": schema | {"properties": properties}}

    def is_offered(self, rights: Rights) -> bool:
        in_pack = rights.tools == ToolSet.PAGES or rights.pack.covers(self.pack)
        return (rights.owner or rights.tools in self.sets) and in_pack and rights.mode.covers(self.mode)

    def validate(self, arguments: Mapping[str, Any]) -> Json:
        """Return every argument as JSON, defaults included. Null counts as left out."""
        fields = self._model.model_fields
        given: Json = {}
        safeguards: Json = {}
        for name, value in arguments.items():
            meant = name if name in fields else _SYNONYMS.get(name, name)
            # Any tool can be put under approval in config.toml.
            is_safeguard = name == "approval_id" or (name == "idempotency_key" and not self.read_only)
            if meant not in fields and is_safeguard:
                if value:
                    safeguards[name] = str(value)
            elif meant not in fields:
                close = get_close_matches(name[:50], fields, 1)
                hint = f"Did you mean `{close[0]}`?" if close else f"It takes: {', '.join(fields) or 'nothing'}."
                raise BrainError(Code.INVALID_REQUEST, f"{self.name} has no argument {name[:50]!r}. {hint}")
            elif value is not None and given.setdefault(meant, value) != value:
                raise BrainError(Code.INVALID_REQUEST, f"`{meant}` is given twice, under two names. Give it once.")
        try:
            return self._model.model_validate(given).model_dump(mode="json") | safeguards
        except ValidationError as error:
            faults = (f"`{fault['loc'][0]}`: {fault['msg'].lower()}" for fault in error.errors()[:3])
            raise BrainError(Code.INVALID_REQUEST, f"{'; '.join(faults)}. Correct the call to {self.name}.") from None

    def run(self, receiver: object, arguments: Json, now: datetime) -> Json:
        """Call the handler with arguments that `validate` gave."""
        own = {name: value for name, value in arguments.items() if name in self._model.model_fields}
        values = dict(self._model.model_validate(own))
        for name, hint in self._hints.items():
            if hint is Filters:
                values[name] = filters_from(values, now)
        parameters = list(self._hints)[1:]
        return cast(Json, self.handler(receiver, **{name: values[name] for name in parameters}))


def _flat(field: Json, definitions: Json) -> Json:
    """Rewrite a field's schema without `$ref`, `anyOf` and null defaults, which many clients reject."""
    field = next((option for option in field.get("anyOf", ()) if option.get("type") != "null"), {}) | field
    if reference := field.get("$ref"):
        definition = definitions[reference.rpartition("/")[2]]
        field = {key: value for key, value in definition.items() if key != "description"} | field
    if "items" in field:
        field["items"] = _flat(field["items"], definitions)
    if field.get("default") in (None, "", [], {}):
        field.pop("default", None)
    unshown = ("anyOf", "$ref", "title", "maxItems", "maxLength", "additionalProperties")
    return {key: value for key, value in field.items() if key not in unshown}


def tool(*, name: str = "", **traits: Any) -> Callable[[Handler], Handler]:
    """Declare a tool; `traits` are the fields of `Tool`. One that needs more than read mode is not read-only."""

    def declare(handler: Handler) -> Handler:
        changes = traits.get("mode", Mode.READ) != Mode.READ
        usual: Json = {"read_only": not changes, "idempotent": not changes}
        declared = Tool(name or handler.__name__, handler, **usual | traits)
        TOOLS[declared.name] = declared
        return handler

    return declare


def owner_call(handler: Handler) -> Handler:
    """Declare what `Session.ask` can call. It is like a tool, but has the owner's rights and no bound on its reply."""
    OWNER_CALLS[handler.__name__] = Tool(handler.__name__, handler)
    return handler
