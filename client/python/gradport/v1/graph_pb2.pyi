from gradport.v1 import array_pb2 as _array_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Graph(_message.Message):
    __slots__ = ["nodes", "outputs", "result", "target"]
    class Output(_message.Message):
        __slots__ = ["name", "node"]
        NAME_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        name: str
        node: int
        def __init__(self, name: _Optional[str] = ..., node: _Optional[int] = ...) -> None: ...
    NODES_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[Node]
    outputs: _containers.RepeatedCompositeFieldContainer[Graph.Output]
    result: int
    target: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, nodes: _Optional[_Iterable[_Union[Node, _Mapping]]] = ..., target: _Optional[_Iterable[int]] = ..., result: _Optional[int] = ..., outputs: _Optional[_Iterable[_Union[Graph.Output, _Mapping]]] = ...) -> None: ...

class Node(_message.Message):
    __slots__ = ["args", "array", "boolean", "constraint", "integer", "keywords", "name", "op", "real", "text"]
    class KeywordsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    ARGS_FIELD_NUMBER: _ClassVar[int]
    ARRAY_FIELD_NUMBER: _ClassVar[int]
    BOOLEAN_FIELD_NUMBER: _ClassVar[int]
    CONSTRAINT_FIELD_NUMBER: _ClassVar[int]
    INTEGER_FIELD_NUMBER: _ClassVar[int]
    KEYWORDS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    OP_FIELD_NUMBER: _ClassVar[int]
    REAL_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    args: _containers.RepeatedScalarFieldContainer[int]
    array: _array_pb2.Array
    boolean: bool
    constraint: str
    integer: int
    keywords: _containers.ScalarMap[str, int]
    name: str
    op: str
    real: float
    text: str
    def __init__(self, op: _Optional[str] = ..., args: _Optional[_Iterable[int]] = ..., keywords: _Optional[_Mapping[str, int]] = ..., name: _Optional[str] = ..., constraint: _Optional[str] = ..., real: _Optional[float] = ..., integer: _Optional[int] = ..., boolean: bool = ..., array: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., text: _Optional[str] = ...) -> None: ...
