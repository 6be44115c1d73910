from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
DTYPE_BOOL: DType
DTYPE_COMPLEX128: DType
DTYPE_COMPLEX64: DType
DTYPE_FLOAT32: DType
DTYPE_FLOAT64: DType
DTYPE_INT16: DType
DTYPE_INT32: DType
DTYPE_INT64: DType
DTYPE_INT8: DType
DTYPE_UINT8: DType
DTYPE_UNSPECIFIED: DType
ORDER_COLUMN_MAJOR: Order
ORDER_ROW_MAJOR: Order

class Array(_message.Message):
    __slots__ = ["csr", "data", "dtype", "file", "handle", "integers", "legend", "order", "shape", "sharded", "shared", "values"]
    CSR_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    INTEGERS_FIELD_NUMBER: _ClassVar[int]
    LEGEND_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    SHARDED_FIELD_NUMBER: _ClassVar[int]
    SHARED_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    csr: Csr
    data: bytes
    dtype: DType
    file: str
    handle: str
    integers: _containers.RepeatedScalarFieldContainer[int]
    legend: Legend
    order: Order
    shape: _containers.RepeatedScalarFieldContainer[int]
    sharded: bool
    shared: Shared
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, dtype: _Optional[_Union[DType, str]] = ..., shape: _Optional[_Iterable[int]] = ..., order: _Optional[_Union[Order, str]] = ..., data: _Optional[bytes] = ..., values: _Optional[_Iterable[float]] = ..., integers: _Optional[_Iterable[int]] = ..., handle: _Optional[str] = ..., csr: _Optional[_Union[Csr, _Mapping]] = ..., legend: _Optional[_Union[Legend, _Mapping]] = ..., shared: _Optional[_Union[Shared, _Mapping]] = ..., sharded: bool = ..., file: _Optional[str] = ...) -> None: ...

class Csr(_message.Message):
    __slots__ = ["columns", "row_starts", "values"]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    ROW_STARTS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    columns: Array
    row_starts: Array
    values: Array
    def __init__(self, row_starts: _Optional[_Union[Array, _Mapping]] = ..., columns: _Optional[_Union[Array, _Mapping]] = ..., values: _Optional[_Union[Array, _Mapping]] = ...) -> None: ...

class Legend(_message.Message):
    __slots__ = ["columns", "labels"]
    class Column(_message.Message):
        __slots__ = ["labels", "name"]
        LABELS_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        labels: _containers.RepeatedScalarFieldContainer[str]
        name: str
        def __init__(self, name: _Optional[str] = ..., labels: _Optional[_Iterable[str]] = ...) -> None: ...
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[Legend.Column]
    labels: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, labels: _Optional[_Iterable[str]] = ..., columns: _Optional[_Iterable[_Union[Legend.Column, _Mapping]]] = ...) -> None: ...

class Shared(_message.Message):
    __slots__ = ["size", "start"]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    size: int
    start: int
    def __init__(self, start: _Optional[int] = ..., size: _Optional[int] = ...) -> None: ...

class DType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Order(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
