"""What a release has offered stays. promises.txt has a line for each such thing.

GRADPORT_UPDATE_DOCS=1 adds what is new to that file. Nothing may be taken out of it.
"""

import ast
import inspect
import os
import re
import subprocess
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2

import gradport

FILE = Path(__file__).with_name("promises.txt")
Field = descriptor_pb2.FieldDescriptorProto


def of_scope(name, messages, enums):
    for enum in enums:
        yield from (f"enum {name}.{enum.name} {v.name} = {v.number}" for v in enum.value)
    for message in messages:
        full = f"{name}.{message.name}"
        yield f"message {full}"
        for field in message.field:
            kind = field.type_name or Field.Type.Name(field.type)
            words = ["field", f"{full}.{field.name}", "=", str(field.number), kind]
            words += ["repeated"] * (field.label == Field.LABEL_REPEATED)
            if field.HasField("oneof_index"):
                words += ["in", message.oneof_decl[field.oneof_index].name]
            yield " ".join(words)
        yield from of_scope(full, message.nested_type, message.enum_type)


def of_protos(folder, scratch):
    files = [path.relative_to(folder) for path in folder.glob("gradport/v1/*.proto")]
    subprocess.run(["protoc", f"-o{scratch}/set", *files], cwd=folder, check=True)
    for file in descriptor_pb2.FileDescriptorSet.FromString((scratch / "set").read_bytes()).file:
        yield from (f"file {file.name} has {m.name}" for m in [*file.message_type, *file.service])
        yield from of_scope(file.package, file.message_type, file.enum_type)
        for service in file.service:
            for rpc in service.method:
                takes = "stream " * rpc.client_streaming + rpc.input_type
                gives = "stream " * rpc.server_streaming + rpc.output_type
                yield f"rpc {file.package}.{service.name}.{rpc.name}({takes}) {gives}"


def of_command(*command):
    usage = subprocess.check_output([*command, "--help"], text=True)
    # Later versions of CLI11 write capitals, and wrap descriptions.
    options, _, subcommands = usage.replace("SUBCOMMANDS", "Subcommands").partition("Subcommands:")
    for flag in re.findall(r"^ {1,14}(?:-\w, *)?(--[a-z-]+)", options, re.M):
        yield f"flag {' '.join(command)} {flag}"
    for subcommand in re.findall(r"^  ([a-z]+)", subcommands, re.M):
        yield from of_command(*command, subcommand)


def of_language(reference):
    for name, parameters, others in re.findall(
        r"^\| `(\w+)\((.*?)\)`.*?\|(.*?)\|", reference, re.M
    ):
        words = [word.strip("? ") for word in parameters.split(",")]
        yield from (f"function {name} argument {k} {word}" for k, word in enumerate(words))
        yield from (f"function {name} also {other}" for other in re.findall(r"`(\w+)`", others))


def of_python(owner, prefix, names):
    for name in names:
        member = getattr(owner, name, None)
        yield f"python {prefix}.{name}"
        if inspect.isfunction(member):
            for k, parameter in enumerate(inspect.signature(member).parameters.values()):
                place = "" if parameter.kind == parameter.KEYWORD_ONLY else f"{k} "
                yield f"python {prefix}.{name} argument {place}{parameter.name}"
        elif inspect.isclass(member) and not issubclass(member, BaseException):
            known = {
                *inspect.get_annotations(member),
                *([] if dict in member.mro() else dir(member)),
            }
            yield from of_python(member, f"{prefix}.{name}", [n for n in known if n[0] != "_"])


def of_adapter(path):
    """It is read and not imported, since its library may be missing."""
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name[0] != "_":
            yield (line := f"python gradport.adapters.{path.stem}.{node.name}")
            if isinstance(node, ast.FunctionDef):
                yield from (f"{line} argument {k} {a.arg}" for k, a in enumerate(node.args.args))
                yield from (f"{line} argument {a.arg}" for a in node.args.kwonlyargs)


def of_cpp(text, scope=""):
    """The public names of a formatted header, or of a type's body. Fields and enumerators come with
    their places, on which initialisers depend."""
    text = re.sub(r"(?ms)^namespace internal \{.*?// namespace internal|^private:.*", "", text)
    text = re.sub(r" *//.*", "", text)
    fields = 0
    # A declaration starts in the first column, and goes on through indented lines.
    for head, body in re.findall(r"(?m)^([\w\[].*)((?:\n+ .*)*)", text):
        if enum := re.match(r"enum class (\w+)", head):
            values = re.findall(r"\bk[A-Z]\w*", head + body)
            yield from (f"c++ {scope}{enum[1]}::{value} {k}" for k, value in enumerate(values))
        elif kind := re.match(r"(?:struct|class) (\w+).*\{$", head):
            yield from of_cpp(re.sub(r"(?m)^  ?", "", body), f"{scope}{kind[1]}::")
        elif name := re.match(
            r"(?:using|concept|inline constexpr \w+) (\w+)|[^=]*?(\w+=?)\(", head
        ):
            yield f"c++ {scope}{name[1] or name[2]}"
        elif scope and (field := re.search(r"(\w+)(?: = .*)?;$", head)):
            yield f"c++ {scope}{field[1]} {fields}"
            fields += 1


@pytest.fixture
def promised():
    return set(FILE.read_text().splitlines())


def test_nothing_that_was_promised_has_gone_or_changed(root, tmp_path, promised):
    offered = {
        *of_protos(root / "proto", tmp_path),
        *of_command("gradport"),
        *of_command("gradport-server"),
        *of_language((root / "docs/functions.md").read_text()),
        *of_python(gradport, "gradport", gradport.__all__),
        *of_python(gradport.graph, "gradport.graph", gradport.graph.__all__),
    }
    for path in root.glob("client/python/gradport/adapters/[a-z]*.py"):
        offered.update(of_adapter(path))
    for path in root.glob("client/cpp/include/gradport/*.h"):
        offered.update(of_cpp(path.read_text()))
    if os.environ.get("GRADPORT_UPDATE_DOCS"):
        promised |= offered
        FILE.write_text("".join(f"{line}\n" for line in sorted(promised)))
    assert sorted(promised - offered) == [], "a breaking change"
    assert sorted(offered - promised) == [], "run this with GRADPORT_UPDATE_DOCS=1"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("bytes data = 4", "bytes data = 40"),
        ("bytes data = 4", "bytes contents = 4"),
        ("repeated int64 shape", "repeated int32 shape"),
        ("repeated double values", "double values"),
        ("  DTYPE_BOOL = 1;", ""),
        ("returns (stream FitResponse)", "returns (FitResponse)"),
        ("optional int32 result", "int32 result"),
    ],
)
def test_a_breaking_change_to_a_proto_is_seen(root, tmp_path, promised, old, new):
    (tmp_path / "gradport/v1").mkdir(parents=True)
    for file in root.glob("proto/gradport/v1/*.proto"):
        (tmp_path / "gradport/v1" / file.name).write_text(file.read_text().replace(old, new))
    before = promised.intersection(of_protos(root / "proto", tmp_path))
    assert before - set(of_protos(tmp_path, tmp_path))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("  Array literal;", "  int depth;\n    Array literal;"),
        ("kData, kParam", "kParam, kData"),
        ("OpenStream()", "Open()"),
        ("StatusOr<Container> To(", "StatusOr<Container> Convert("),
        ("  const ModelInfo& info() const", " private:\n  const ModelInfo& info() const"),
    ],
)
def test_a_breaking_change_to_a_header_is_seen(root, promised, old, new):
    headers = [path.read_text() for path in root.glob("client/cpp/include/gradport/*.h")]
    before = {line for text in headers for line in of_cpp(text)}
    after = {line for text in headers for line in of_cpp(text.replace(old, new))}
    assert (promised & before) - after
