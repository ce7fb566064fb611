"""What the generator needs to know about one of NVIDIA's libraries beyond its headers."""

import keyword
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

NOTHING = "(?!)"

Spellings = Mapping[str, str | Callable[[re.Match[str]], str]]


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name.replace("P2P", "P2p")).lower()


@dataclass(frozen=True)
class Library:
    """Every string that selects names is a regular expression for the whole name."""

    module: str
    headers: tuple[str, ...]  # The first is the one that C programs include.
    own_headers: str  # The files whose declarations are bound.
    prefix: str  # Of the names of functions and types.
    status: str  # The type that its functions return.
    # If so, it has exceptions and snake_case names, and its handles are ints. Otherwise status tuples.
    raises: bool = False
    interop_headers: tuple[str, ...] = ()  # From bindgen/interop, for headers that expect them included.
    drops_versions: bool = True  # Whether cuMemAlloc_v2 goes by the macro cuMemAlloc.
    omitted: str = NOTHING  # Functions.
    keeps_gil: str = NOTHING  # Quick functions that never wait for a stream or a callback.
    # The CUDA release that brought a function, where the pointer type in the header names an earlier one.
    releases: Mapping[str, int] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)  # Python's name, where it is not mechanical.
    # The count of an array field, by "field" or "struct.field". None: a pointer to one item.
    field_counts: Mapping[str, str | None] = field(default_factory=dict)
    address_fields: str = NOTHING  # Typed pointers that are read and set as plain addresses.
    readonly_fields: str = NOTHING
    text_fields: str = NOTHING  # With status tuples, any other char[] is opaque.
    handle_bases: Mapping[str, str] = field(default_factory=dict)  # The driver's handles that it shares.
    # Where NVIDIA's .pxd files depart from the headers: the types that they define themselves, and by
    # function a substitution in its type.
    cython_only: str = NOTHING  # Omitted functions that they declare.
    cython_types: str = NOTHING
    cython_spellings: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    # For a library that raises:
    error: str = ""  # If its base class of errors is this with "Error", each status has a subclass.
    # Substitutions in the names of functions and of classes, before they get Python's style.
    spellings: Spellings = field(default_factory=dict)
    class_spellings: Spellings = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    member_prefix: str = ""  # What the members of enums drop, unless `enum_prefixes` has theirs.
    enum_prefixes: Mapping[str, str] = field(default_factory=dict)
    shortens_members: bool = False  # Whether those of other enums go without the words that they share.
    keeps_long_members: bool = False  # And whether they have the longer name as an alias.
    macro_enums: Mapping[str, str] = field(default_factory=dict)  # Group 1 of each is the member's name.
    constants: str = NOTHING  # Other macros are left out.
    array_classes: str = NOTHING  # Beside those of which some struct or function has an array.

    @property
    def is_v2(self) -> bool:
        """Whether it is a second spelling, whose text is bytes and whose pointers may all be addresses."""
        return self.module.startswith("_v2.")

    @property
    def table(self) -> str:
        return f"_{self.module.lstrip('_').replace('.', '_')}_table"

    def short_name(self, name: str) -> str:
        return re.sub(f"^(?:{self.prefix})", "", name)

    def function_name(self, name: str, symbol: str = "") -> str:
        if not self.raises or name in self.renamed:
            return self.renamed.get(name, name)
        short = self.short_name(symbol if symbol and self.is_v2 else name)
        for pattern, replacement in self.spellings.items():
            short = re.sub(pattern, replacement, short)
        return re.sub("_+", "_", snake_case(short)).rstrip("_")

    def class_name(self, name: str) -> str:
        short = self.short_name(name).removesuffix("_t")
        if not self.is_v2:
            return short
        for pattern, replacement in self.class_spellings.items():
            short = re.sub(pattern, replacement, short)
        words = (word.lower() if word.isupper() else word for word in short.split("_"))
        return "".join(f"_{w}" if re.fullmatch(r"v\d", w) else w[:1].upper() + w[1:] for w in words)

    def argument_name(self, name: str) -> str:
        name = self.renamed.get(name, snake_case(name) if self.raises else name)
        return f"{name}_" if keyword.iskeyword(name) else name

    def field_name(self, name: str) -> str:
        if not self.raises:
            return name
        name = self.renamed.get(f".{name}", snake_case(name))
        return (
            f"{name}_" if name in ("base", "data", "device", "flags", "max", "min", "ptr", "size") else name
        )
