from gradport.v1 import array_pb2 as _array_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PredictRequest(_message.Message):
    __slots__ = ["estimate", "inputs", "integrated", "level", "model", "numbers", "outputs", "population", "uncertainty"]
    class EstimateEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class InputsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class UncertaintyEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    ESTIMATE_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    INTEGRATED_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    POPULATION_FIELD_NUMBER: _ClassVar[int]
    UNCERTAINTY_FIELD_NUMBER: _ClassVar[int]
    estimate: _containers.MessageMap[str, _array_pb2.Array]
    inputs: _containers.MessageMap[str, _array_pb2.Array]
    integrated: _containers.RepeatedScalarFieldContainer[str]
    level: float
    model: str
    numbers: bool
    outputs: _containers.RepeatedScalarFieldContainer[str]
    population: bool
    uncertainty: _containers.MessageMap[str, _array_pb2.Array]
    def __init__(self, model: _Optional[str] = ..., estimate: _Optional[_Mapping[str, _array_pb2.Array]] = ..., uncertainty: _Optional[_Mapping[str, _array_pb2.Array]] = ..., integrated: _Optional[_Iterable[str]] = ..., inputs: _Optional[_Mapping[str, _array_pb2.Array]] = ..., outputs: _Optional[_Iterable[str]] = ..., level: _Optional[float] = ..., numbers: bool = ..., population: bool = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ["first_row", "lower", "output", "std_error", "upper", "value", "warnings"]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    STD_ERROR_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    first_row: int
    lower: _array_pb2.Array
    output: str
    std_error: _array_pb2.Array
    upper: _array_pb2.Array
    value: _array_pb2.Array
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, output: _Optional[str] = ..., first_row: _Optional[int] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., std_error: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., lower: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., upper: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...
