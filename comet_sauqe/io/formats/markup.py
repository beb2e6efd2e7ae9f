"""Parsing XML within limits, editing it without disturbing its indentation, and writing it."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Any

from lxml import etree

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.notes import AUTHOR
from comet_sauqe.io.inputs import MAX_IN_MEMORY_BYTES, InputFile, decode_stream

SAFE_PARSER_OPTIONS = {"resolve_entities": False, "no_network": True, "load_dtd": False}
XML_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"

# A few kilobytes of gzip can expand to more nodes than fit in memory.
MAX_NODES = 10_000_000  # elements and attributes, in a file that is held in memory
MAX_EMPTY_ELEMENTS = 100_000  # consecutive ones
MAX_DEPTH = 256

_CHUNK_BYTES = 32_768


class _EmptyResolver(etree.Resolver):
    """Resolves every external DTD to nothing. `collect_ids=False` overrides `load_dtd=False`."""

    def resolve(self, url: str, public_id: str | None, context: Any) -> Any:
        return self.resolve_string("", context)


def iterate_nodes(file: InputFile, stream: IO[bytes], encoding: str | None) -> Iterator[Any]:
    """Yield the root element as soon as it opens, and then each node as it closes.

    Args:
        file: The file, for error messages.
        stream: Its bytes.
        encoding: The name of a Python codec, or None to use the file's own declaration.

    Raises:
        SauqeError: If the XML is not well-formed, declares entities or exceeds a limit.
    """
    root, depth, empty_count = None, 0, 0
    for event, node in _iterate_events(file, stream, encoding):
        if event == "start":
            depth += 1
            if root is None:
                root, dtd = node, node.getroottree().docinfo.internalDTD
                if dtd is not None and dtd.entities():
                    raise build_entity_error(file)
                yield root
            if depth > MAX_DEPTH:
                raise SauqeError(
                    f"{file}, line {node.sourceline}: XML nested more than {MAX_DEPTH} levels deep"
                )
            continue
        depth -= event == "end"
        if event == "end" and (text := node.text) and not text.isspace():
            empty_count = 0
        elif (empty_count := empty_count + 1) > MAX_EMPTY_ELEMENTS:
            raise build_empty_elements_error(f"{file}, line {node.sourceline}")
        if root is not None:
            yield node


def _iterate_events(
    file: InputFile, stream: IO[bytes], encoding: str | None
) -> Iterator[tuple[str, Any]]:
    chunks: Iterable[bytes] = iter(partial(stream.read, _CHUNK_BYTES), b"")
    if encoding:  # libxml2 does not know Python's names for encodings
        lines = map(str.encode, decode_stream(stream, file, encoding, MAX_IN_MEMORY_BYTES))
        chunks = (x[i : i + _CHUNK_BYTES] for x in lines for i in range(0, len(x), _CHUNK_BYTES))
    parser = etree.XMLPullParser(
        ("start", "end", "comment", "pi"),
        encoding=encoding and "utf-8",
        huge_tree=True,  # SDLXLIFF embeds the original file as one text node
        collect_ids=False,  # tools repeat xml:id values
        **SAFE_PARSER_OPTIONS,
    )
    parser.resolvers.add(_EmptyResolver())
    try:
        for chunk in chunks:
            parser.feed(chunk)
            yield from parser.read_events()
        parser.close()
        yield from parser.read_events()
    except etree.XMLSyntaxError as error:
        yield from parser.read_events()  # the root's name and entities are reported first
        cause = error.msg.partition(", line ")[0].strip()
        advice = "; name its encoding with --encoding" if "ncoding" in cause else ""
        location = f"{file}, line {max(1, error.lineno)}"
        raise SauqeError(f"{location}: not well-formed XML ({cause}){advice}") from None


def parse_tree(file: InputFile, encoding: str | None, root_name: str) -> Any:
    """Return the root of a whole file. Raise SauqeError if it is invalid or not `root_name`."""
    nodes = iterate_nodes(file, read_markup(file), encoding)
    root = next(nodes)
    check_root_name(root, root_name, file)
    deque(nodes, maxlen=0)
    return root


def read_markup(file: InputFile) -> IO[bytes]:
    """Return the bytes of `file`. Raise SauqeError if it has more than MAX_NODES nodes."""
    stream = file.read_into_memory()
    count = stream.getvalue().count
    if count(b"<") - count(b"</") + count(b'="') + count(b"='") > MAX_NODES:
        raise SauqeError(
            f"{file}: above the limit of {MAX_NODES:,} XML elements and attributes; divide the file"
        )
    return stream


def read_root_name(file: InputFile, encoding: str | None) -> str:
    """Return the local name of the root element, or "" if the file does not start as XML."""
    with suppress(SauqeError), file.open() as stream:
        return get_local_name(next(iterate_nodes(file, stream, encoding)))
    return ""


def check_root_name(root: Any, expected: str, file: InputFile) -> None:
    """Raise SauqeError unless the local name of `root` is `expected`."""
    if get_local_name(root) != expected:
        raise SauqeError(f"{file}: the root element is <{get_local_name(root)}>, not <{expected}>")


def build_entity_error(location: object) -> SauqeError:
    """Return the error for a file that declares or references an entity."""
    return SauqeError(f"{location}: XML entities are not expanded; replace them with their text")


def build_empty_elements_error(location: str) -> SauqeError:
    """Return the error for a file that exceeds MAX_EMPTY_ELEMENTS."""
    return SauqeError(
        f"{location}: above the limit of {MAX_EMPTY_ELEMENTS:,} consecutive elements without text"
    )


def get_local_name(node: Any) -> str:
    """Return the tag of `node` without its namespace, or "" if it is not an element."""
    tag = node.tag
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def qualify_name(element: Any, name: str) -> str:
    """Return the tag that has the local `name` and the namespace of `element`."""
    return str(etree.QName(etree.QName(element).namespace, name))


def _get_indentation(element: Any) -> str | None:
    previous = element.getprevious()
    text = element.getparent().text if previous is None else previous.tail
    return text if text and text.isspace() else None


def insert_before(sibling: Any, element: Any) -> None:
    """Insert `element` before `sibling`, on its own line if `sibling` is on one."""
    element.tail = _get_indentation(sibling)
    sibling.addprevious(element)


def insert_after(sibling: Any, element: Any) -> None:
    """Insert `element` after `sibling`, on its own line if `sibling` is on one."""
    tail, sibling.tail = sibling.tail, _get_indentation(sibling)
    sibling.addnext(element)
    element.tail = tail


def remove_element(element: Any) -> None:
    """Remove `element` and the indentation before it."""
    previous, parent = element.getprevious(), element.getparent()
    if previous is not None:
        previous.tail = element.tail
    else:
        parent.text = element.tail
    parent.remove(element)


def write_tree(stream: IO[bytes], root: Any, signature: str) -> None:
    """Write the document of `root` in UTF-8, with `signature` in a processing instruction."""
    write_prolog(stream, root, signature)
    stream.write(etree.tostring(root, encoding="UTF-8"))
    write_epilog(stream, root)


def write_prolog(stream: IO[bytes], root: Any, signature: str) -> None:
    """Write all that precedes `root`. A non-empty `signature` replaces an earlier one."""
    nodes = list(root.itersiblings(preceding=True))[::-1]
    if signature:
        nodes = [node for node in nodes if getattr(node, "target", None) != AUTHOR]
        nodes.append(etree.ProcessingInstruction(AUTHOR, signature.replace("?>", "")))
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', root.getroottree().docinfo.doctype]
    lines += [etree.tostring(node, encoding="unicode") for node in nodes]
    stream.write("".join(f"{line}\n" for line in lines if line).encode())


def write_epilog(stream: IO[bytes], root: Any) -> None:
    """Write the comments and processing instructions that follow `root`."""
    nodes = (etree.tostring(node, encoding="UTF-8") for node in root.itersiblings())
    stream.write(b"\n".join([b"", *nodes, b""]))
