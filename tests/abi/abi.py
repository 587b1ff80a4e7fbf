#!/usr/bin/python3
"""Compares a shared library and its public headers with their baseline, or writes that baseline.

A baseline is two files of abidw. LIBRARY.abi holds the soname, the symbols and their signatures. LIBRARY-types.abi
holds every type and constant of the headers, whether or not a signature reaches it.

abidiff's own suppressions are too coarse: one that allows a new field hides other changes to that struct. So the
allowed additions are taken out of the new description here, and abidiff must then find no change at all.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

SKIPPED = 77
ABIDW = ["abidw", "--exported-interfaces-only", "--drop-undefined-syms", "--no-architecture", "--no-elf-needed",
         "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--type-id-style", "hash"]
COMPOUNDS = ("class-decl", "union-decl", "enum-decl")


def output_of(command: list[str | Path], stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def hide_definition(compound: Element) -> None:
    if compound.tag == "enum-decl":
        compound[:] = compound.findall("underlying-type")
    else:
        compound[:] = []
        compound.attrib.pop("size-in-bits", None)
        compound.set("is-declaration-only", "yes")


def describe(library: Path, defined: set[str]) -> Element:
    """Only the types in `defined` keep their members. The result does not show how the sources are split."""
    corpus = ElementTree.fromstring(output_of([*ABIDW, library]))
    units = corpus.findall("abi-instr")
    types = {item.attrib["id"]: item for unit in units for item in unit if "id" in item.attrib}
    exported = {item.attrib["name"]: item for unit in units for item in unit if "elf-symbol-id" in item.attrib}

    for symbol in corpus.iter("elf-symbol"):
        if symbol.attrib["name"] not in exported:
            sys.exit(f"{library} has no debug information for {symbol.attrib['name']}")

    for item in types.values():
        if item.get("is-anonymous"):
            item.set("name", item.attrib["name"].rstrip("0123456789"))
        elif item.tag in COMPOUNDS and item.get("name") not in defined:
            hide_definition(item)

    # That a parameter itself is const concerns only the function's body.
    for parameter in corpus.iter("parameter"):
        while (kind := types.get(parameter.get("type-id", ""))) is not None and kind.tag == "qualified-type-def":
            parameter.set("type-id", kind.attrib["type-id"])

    reached = list(exported.values())
    for item in reached:
        reached += [types.pop(part.attrib["type-id"]) for part in item.iter() if part.get("type-id") in types]

    for unit in units:
        corpus.remove(unit)
    merged = ElementTree.SubElement(corpus, "abi-instr", {"address-size": "64", "language": "LANG_C11"})
    merged.extend(sorted(reached, key=lambda item: (item.tag, item.get("name", ""), item.get("id", ""))))
    return corpus


def describe_headers(headers: list[Path], folder: Path) -> Element:
    """Describes a library that has a variable of each type. Nameless enums become one, with lower-case names."""
    text = output_of(["gcc", "-E", "-P", "-"], "".join(
        re.sub(r"(?m)^#include.*", "", header.read_text()) for header in headers))
    compounds = re.findall(r"\b(struct|union|enum)\s+(\w+)\s*\{", text)
    typedefs = re.findall(r"\btypedef\b[^;]*?(\w+)\s*\)?\s*(?:\([^*][^;]*)?;", text)
    constants = re.findall(r"[{,]\s*(\w+)", "".join(re.findall(r"\benum\s*(\{[^}]*\})", text)))

    lines = [f'#include "{header.resolve()}"' for header in headers]
    lines += [f"{kind} {name} *{kind}_{name};" for kind, name in compounds]
    lines += [f"{name} *typedef_{name};" for name in typedefs]
    if constants:
        lines += ["enum constants {", *(f"{name.lower()} = {name}," for name in constants), "} constants;"]
    probe = folder / "probe.so"
    output_of(["gcc", "-g", "-shared", "-fPIC", "-I", headers[0].parent.parent, "-o", probe, "-xc", "-"],
              "\n".join(lines))
    return describe(probe, {name for _, name in compounds} | {"constants"})


def offset_of(member: Element) -> int:
    return int(member.attrib["layout-offset-in-bits"])


def name_of(member: Element) -> str:
    return member[0].attrib["name"]


def bits_of(member: Element, types: dict[str | None, Element]) -> range:
    kind = types[member[0].get("type-id")]
    while "size-in-bits" not in kind.attrib:
        kind = types[kind.get("type-id")]
    return range(offset_of(member), offset_of(member) + int(kind.attrib["size-in-bits"]))


def drop_new_fields(old: Element, new: Element, old_types: dict[str | None, Element]) -> None:
    """Drops from both structs what lies in the old one's reserved space, or past its end if it carries its size."""
    size = int(old.attrib["size-in-bits"])
    free = [bits_of(member, old_types) for member in old if name_of(member).startswith("reserved")]

    if name_of(old[0]) == "struct_size" and (new_size := int(new.get("size-in-bits", 0))) > size:
        free.append(range(size, new_size))
        new.set("size-in-bits", str(size))
    for struct in old, new:
        struct[:] = [member for member in struct if not any(offset_of(member) in bits for bits in free)]


def drop_additions(old: Element, new: Element) -> None:
    known = {(item.tag, item.get("name")): item for item in old.findall("abi-instr/*") if not item.get("is-anonymous")}
    old_types = {item.get("id"): item for item in old.findall("abi-instr/*")}

    for item in new.findall("abi-instr/*"):
        before = known.get((item.tag, item.get("name")))
        if before is None or len(before) == 0:
            continue
        if item.tag == "class-decl":
            drop_new_fields(before, item, old_types)
        elif item.tag == "enum-decl":
            names = {part.get("name") for part in before}
            item[:] = [part for part in item if part.get("name") in names]


def write(corpus: Element, path: Path) -> None:
    ElementTree.indent(corpus, space="")
    # abidiff recognises its format by the single quotes.
    path.write_text(ElementTree.tostring(corpus, encoding="unicode").replace('"', "'").replace(" />", "/>") + "\n")


def adds_to_a_released_version(old: Element, new: Element) -> bool:
    """A program that uses such a function would start with the old library, and die when it first calls it."""
    def symbols(corpus: Element) -> set[tuple[str | None, str | None]]:
        return {(symbol.get("name"), symbol.get("version")) for symbol in corpus.iter("elf-symbol")}

    released = {version for _, version in symbols(old) if version}
    late = sorted(f"{name}@{version}" for name, version in symbols(new) - symbols(old) if version in released)
    if late:
        print(f"new in a released version: {', '.join(late)}", flush=True)
    return bool(late)


def is_compatible(baseline: Path, new: Element, folder: Path) -> bool:
    old = ElementTree.parse(baseline).getroot()

    if adds_to_a_released_version(old, new):
        return False
    drop_additions(old, new)
    write(old, folder / "old.abi")
    write(new, folder / "new.abi")
    command = ["abidiff", "--no-default-suppression", "--harmless", "--no-added-syms", "old.abi", "new.abi"]
    return subprocess.run(command, cwd=folder, check=False).returncode == 0


def own_headers(name: str, folder: Path) -> list[Path]:
    """The headers of libdstor-WORD start with that word, and libdstor has the rest."""
    def library_of(header: Path) -> str:
        return next((f"libdstor-{word}" for word in ("pack", "vulkan") if header.name.startswith(word)), "libdstor")

    return [header for header in sorted(folder.glob("*.h")) if library_of(header) == name]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["check", "update"])
    parser.add_argument("baselines", type=Path, help="the folder of the .abi files")
    parser.add_argument("headers", type=Path, help="the folder of the public headers")
    parser.add_argument("libraries", type=Path, nargs="+", help="shared libraries, with debug information")
    options = parser.parse_args()

    if not shutil.which("abidiff"):
        print("abidiff is not installed")
        return SKIPPED

    status = 0
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for library in options.libraries:
            name = library.name.partition(".")[0]
            for baseline, corpus in [
                (options.baselines / f"{name}.abi", describe(library, set())),
                (options.baselines / f"{name}-types.abi", describe_headers(own_headers(name, options.headers), folder)),
            ]:
                if options.action == "update":
                    write(corpus, baseline)
                elif not is_compatible(baseline, corpus, folder):
                    print(f"{library.name} breaks what {baseline} promises", flush=True)
                    status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
