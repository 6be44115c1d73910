"""Two types of one name link without complaint, and then share their inline functions."""

import collections
import re

NAMESPACE = re.compile(r"namespace ?([\w:]*) \{")
TYPE = re.compile(r"(?:struct|class|enum class|enum) (\w+)(?: final)?(?: : .*)? \{")


def linked_types(text):
    namespaces = []
    for line in text.splitlines():
        if opened := NAMESPACE.match(line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (defined := TYPE.match(line)) and all(namespaces):
            yield "::".join([*namespaces, defined[1]])


def test_no_type_is_defined_twice(root):
    files = collections.defaultdict(list)
    for folder in "client", "core", "server", "tests":
        for path in [*(root / folder).rglob("*.h"), *(root / folder).rglob("*.cc")]:
            for name in linked_types(path.read_text()):
                files[name].append(path)
    assert "gradport::Device" in files
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
