"""Turns the types and macros of the headers into the classes and constants of a module."""

import builtins
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import takewhile

from bindgen.entries import (
    Alias,
    Constant,
    Dtype,
    Entry,
    EnumClass,
    ErrorClass,
    HandleClass,
    StructClass,
    StructField,
    Subclass,
)
from bindgen.library import Library, snake_case
from bindgen.model import (
    Array,
    CType,
    Enum,
    Field,
    Headers,
    Pointer,
    Primitive,
    Record,
    Typedef,
    Uncovered,
    is_primitive,
    resolved,
    size_of,
)
from bindgen.values import ADDRESS, KERNEL_PARAMETERS, Values, ValueType


def _count_name(values: Values, record: Record, field: Field) -> str | None:
    counts = values.library.field_counts
    for key in (f"{values.class_name(record)}.{field.name}", field.name):
        if key in counts:
            if (name := counts[key]) and record.find(name) is None:
                raise Uncovered(f"{record.name} has no field {name} to count {field.name}")
            return name
    if isinstance(field.type, Array):
        return None
    raise Uncovered("no row of field_counts covers this pointer")


def _is_array_pointer(values: Values, field: Field) -> bool:
    if not isinstance(field.type, Pointer) or values.is_void(field.type) or values.is_opaque(field.type):
        return False
    return not re.fullmatch(f"kernelParams|{values.library.address_fields}", field.name) and not _is_text(
        field
    )


def _is_text(field: Field) -> bool:
    return isinstance(field.type, Pointer) and field.type.to_const and is_primitive(field.type.target, "char")


def _field_type(values: Values, record: Record, field: Field) -> ValueType:
    library, ctype = values.library, field.type
    if _is_array_pointer(values, field):
        assert isinstance(ctype, Pointer)
        has_addresses = _is_array_pointer(values, replace(field, type=ctype.target))
        item = ADDRESS if has_addresses else values.of(ctype.target)
        count: tuple[object, ...] = ("", 0, 0)
        if name := _count_name(values, record, field):
            counter = record.find(name)
            assert counter is not None
            count = (library.field_name(name), counter.offset - field.offset, size_of(counter.type))
        spec = ("@array_pointer", item.spec, *count, bool(re.fullmatch(library.readonly_fields, field.name)))
        return ValueType(spec, f"list[{item.read_as}]", f"Sequence[{item.set_from}]")
    if _is_text(field) and not re.fullmatch(library.address_fields, field.name):
        return values.text()
    if isinstance(ctype, Pointer) and not values.is_opaque(ctype):
        return KERNEL_PARAMETERS if field.name == "kernelParams" else ADDRESS
    if isinstance(ctype, Array) and is_primitive(ctype.item, "char", "unsigned char"):
        if is_primitive(ctype.item, "char") and (
            (library.raises and not library.is_v2) or re.fullmatch(library.text_fields, field.name)
        ):
            text = values.text()
            return ValueType(("@fixed_text", ctype.length, text.spec), text.read_as, text.set_from)
        return ValueType(("@fixed_bytes", ctype.length), "_builtins.bytes", "Buffer | Sequence[int]")
    return values.of(ctype)


def uncovered_fields(values: Values, headers: Headers) -> Iterator[str]:
    for record in headers.types:
        if isinstance(record, Record) and values.has_class(record):
            for field in record.fields:
                try:
                    _field_type(values, record, field)
                except Uncovered as error:
                    yield f"{record.name}: field {field.name}: {error}"


def status_classes(values: Values, headers: Headers) -> Iterator[Entry]:
    """For a library with status tuples, whose names are those of C."""
    library = values.library
    yield from (Constant(name, value) for name, value in headers.constants.items())
    for named in headers.types:
        plain, name = resolved(named), values.class_name(named)
        if values.is_handle(named):
            cell = "uint64"
            if isinstance(plain, Primitive) and plain.size == 4:
                cell = "int32" if plain.is_signed else "uint32"
            yield HandleClass(name, cell, not isinstance(plain, Primitive), library.handle_bases.get(name))
        elif isinstance(plain, Enum) and (named is plain or name != values.class_name(plain)):
            yield EnumClass(name, plain.members)
        elif isinstance(named, Record) and named.size:
            fields = []
            for field in named.fields:
                value = _field_type(values, named, field)
                is_readonly = bool(re.fullmatch(library.readonly_fields, field.name))
                row = (field.offset, value.spec, is_readonly)
                fields.append(
                    StructField(field.name, row, value.read_as, None if is_readonly else value.set_from)
                )
            yield StructClass(name, "Structure", named.size, named.alignment, fields)
        elif isinstance(named, Typedef) and isinstance(plain, Record) and plain.size:
            assert isinstance(named.target, Record | Typedef)
            yield Subclass(name, values.class_name(named.target))


def item_format(values: Values, ctype: CType) -> str:
    """The name of a record class, or the type code of a number as `array` and NumPy both spell it."""
    plain = resolved(ctype)
    if isinstance(plain, Record):
        return values.class_name(plain)
    if is_primitive(plain, "float", "double"):
        return "f" if size_of(plain) == 4 else "d"
    code = {1: "b", 2: "h", 4: "i", 8: "l" if is_primitive(plain, "long", "unsigned long") else "q"}[
        size_of(plain)
    ]
    return code.upper() if isinstance(plain, Primitive) and not plain.is_signed else code


def _record_field(values: Values, record: Record, field: Field, in_array: bool) -> StructField:
    value = _field_type(values, record, field)
    name = values.library.field_name(field.name)
    item, length, count = field.type, 0, None
    if isinstance(field.type, Array):
        kind = "text" if is_primitive(field.type.item, "char") else "array"
        item, length, count = field.type.item, field.type.length, _count_name(values, record, field)
    elif isinstance(field.type, Pointer) and _is_array_pointer(values, field):
        kind, item, count = "pointer", field.type.target, _count_name(values, record, field)
    else:
        nested = "struct" if values.library.is_v2 else "record"
        kind = nested if isinstance(resolved(item), Record) else "scalar"
    row = (
        field.offset,
        value.spec,
        kind,
        item_format(values, item),
        length,
        count and values.library.field_name(count),
    )
    if in_array or kind in ("array", "pointer"):
        return StructField(name, row, "Any", "Any")
    return StructField(name, row, value.read_as, value.set_from)


def _member_name(values: Values, c_name: str, short: str) -> str:
    return values.library.renamed.get(c_name, short if short.isupper() else snake_case(short).upper())


def _shared_words(names: Collection[str]) -> str:
    """The words that all of `names` start with, as far as what remains of each is still a name."""
    columns = zip(*(name.split("_")[:-1] for name in names), strict=False) if len(names) > 1 else ()
    words = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    prefix = "".join(f"{word}_" for word in words)
    if words and any(name[len(prefix)].isdigit() for name in names):
        return prefix.removesuffix(f"{words[-1]}_")
    return prefix


def member_names(library: Library, name: str, enum: Enum) -> Iterator[tuple[str, str]]:
    """Pairs of a name in C and one in Python. Where a member has two, the short one comes first."""
    prefix = library.enum_prefixes.get(name, library.member_prefix)
    names = {key: re.sub(prefix, "", key) for key in enum.members}
    has_short_names = library.shortens_members and name not in library.enum_prefixes
    shared = _shared_words(names.values()) if has_short_names else ""
    for key, long_name in names.items():
        yield from (
            (key, short) for short in library.renamed.get(key, long_name.removeprefix(shared)).split()
        )
        if has_short_names and library.keeps_long_members:
            yield key, long_name


def _error_classes(library: Library, statuses: dict[str, int]) -> Iterator[ErrorClass]:
    for member, status in statuses.items():
        if member.startswith("ERROR_"):
            name = member[6:].title().replace("_", "").removesuffix("Error") + "Error"
            own = library.error if hasattr(builtins, name) else ""
            yield ErrorClass(own + name, f"{library.error}Error", status)


def raising_classes(values: Values, headers: Headers) -> Iterator[Entry]:
    """For a library that raises, whose names drop their prefixes."""
    library = values.library
    own = list(filter(values.has_class, headers.types))
    enums = [named for named in own if isinstance(named, Enum)]
    numbers = {member: value for enum in enums for member, value in enum.members.items()} | headers.constants
    for macro, value in headers.constants.items():
        if found := re.fullmatch(library.constants, macro):
            yield Constant(found[1], value)
    for name, pattern in library.macro_enums.items():
        matches = filter(None, map(re.compile(pattern).fullmatch, numbers))
        yield EnumClass(
            name, {_member_name(values, match[0], match[1]): numbers[match[0]] for match in matches}
        )

    for enum in enums:
        name = values.class_name(enum)
        members = {short: enum.members[key] for key, short in member_names(library, name, enum)}
        yield EnumClass(name, members)
        if library.error and enum is resolved(values.by_name[library.status]):
            yield from _error_classes(library, members)
    yield from (Alias(name, other) for name, other in library.aliases.items())

    records = [named for named in own if isinstance(named, Record) and named.size]
    items = {
        resolved(field.type.item if isinstance(field.type, Array) else field.type.target)
        for record in records
        for field in record.fields
        if isinstance(field.type, Array)
        or (isinstance(field.type, Pointer) and _is_array_pointer(values, field))
    }
    for record in records:
        name = values.class_name(record)
        is_array = record in items or bool(re.fullmatch(library.array_classes, name))
        fields = [_record_field(values, record, field, is_array) for field in record.fields]
        yield StructClass(
            name, "RecordArray" if is_array else "Record", record.size, record.alignment, fields
        )
        if not record.is_anonymous:
            yield Dtype(
                library.renamed.get(f"{name}_dtype", f"{snake_case(name.replace('3D', '3d'))}_dtype"), name
            )
