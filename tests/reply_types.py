"""Compare a reply, as JSON, with the type that its handler declares."""

import json
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints, is_typeddict

from brain.features import all_tools

_keys_of = cache(get_type_hints)


def checked(tool, envelope):
    """Return a tool's envelope, once its data is known to be of the tool's type."""
    if envelope["ok"]:
        assert not (found := misfits(envelope["data"], all_tools()[tool].reply_type)), (tool, found)
    return envelope


def misfits(data, declared):
    """List where the data differs from the type. A key that the type lacks counts too."""
    return list(_misfits(json.loads(json.dumps(data)), declared, "data", {}))


def _misfits(value, declared, where, variables):
    if isinstance(declared, TypeVar):
        declared = variables[declared]
    kind = get_origin(declared) or declared
    parameters = get_args(declared)
    if kind in (Any, object):
        return
    if kind in (Union, UnionType):
        each = [list(_misfits(value, option, where, variables)) for option in parameters]
        yield from min(each, key=len)
    elif is_typeddict(kind) and isinstance(value, dict):
        variables = dict(zip(getattr(kind, "__parameters__", ()), parameters, strict=True))
        keys = _keys_of(kind)
        yield from (f"{where} lacks {key}" for key in sorted(kind.__required_keys__ - value.keys()))
        yield from (f"{where} has {key}, which is not declared" for key in sorted(value.keys() - keys.keys()))
        for key in sorted(value.keys() & keys.keys()):
            yield from _misfits(value[key], keys[key], f"{where}.{key}", variables)
    elif kind is dict and isinstance(value, dict):
        for key, item in value.items():
            yield from _misfits(item, parameters[1], f"{where}.{key}", variables)
    elif kind is list and isinstance(value, list):
        for item in value:
            yield from _misfits(item, parameters[0], f"{where}[]", variables)
    elif kind is tuple and isinstance(value, list) and len(value) == len(parameters):
        for item, parameter in zip(value, parameters, strict=True):
            yield from _misfits(item, parameter, f"{where}[]", variables)
    elif not _is_plain(value, kind):
        yield f"{where} is {type(value).__name__}, and not {kind.__name__}"


def _is_plain(value, kind):
    if kind is float:
        return type(value) in (int, float)
    return kind in (str, int, bool, NoneType) and type(value) is kind
