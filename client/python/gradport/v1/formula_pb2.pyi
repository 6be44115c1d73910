from gradport.v1 import array_pb2 as _array_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FormulaRequest(_message.Message):
    __slots__ = ["case_weights", "data", "dispersion", "family", "formula", "header", "link", "priors", "reml", "zero_inflation"]
    class DataEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    CASE_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    DISPERSION_FIELD_NUMBER: _ClassVar[int]
    FAMILY_FIELD_NUMBER: _ClassVar[int]
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    PRIORS_FIELD_NUMBER: _ClassVar[int]
    REML_FIELD_NUMBER: _ClassVar[int]
    ZERO_INFLATION_FIELD_NUMBER: _ClassVar[int]
    case_weights: str
    data: _containers.MessageMap[str, _array_pb2.Array]
    dispersion: str
    family: str
    formula: str
    header: _containers.RepeatedScalarFieldContainer[str]
    link: str
    priors: bool
    reml: bool
    zero_inflation: str
    def __init__(self, formula: _Optional[str] = ..., family: _Optional[str] = ..., link: _Optional[str] = ..., case_weights: _Optional[str] = ..., zero_inflation: _Optional[str] = ..., dispersion: _Optional[str] = ..., reml: bool = ..., priors: bool = ..., data: _Optional[_Mapping[str, _array_pb2.Array]] = ..., header: _Optional[_Iterable[str]] = ...) -> None: ...

class FormulaResponse(_message.Message):
    __slots__ = ["aliased", "columns", "integrate", "link_output", "predictors", "priors", "reports", "response_output", "text", "warnings"]
    class Report(_message.Message):
        __slots__ = ["array", "names", "section"]
        ARRAY_FIELD_NUMBER: _ClassVar[int]
        NAMES_FIELD_NUMBER: _ClassVar[int]
        SECTION_FIELD_NUMBER: _ClassVar[int]
        array: str
        names: _containers.RepeatedScalarFieldContainer[str]
        section: str
        def __init__(self, section: _Optional[str] = ..., array: _Optional[str] = ..., names: _Optional[_Iterable[str]] = ...) -> None: ...
    ALIASED_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    INTEGRATE_FIELD_NUMBER: _ClassVar[int]
    LINK_OUTPUT_FIELD_NUMBER: _ClassVar[int]
    PREDICTORS_FIELD_NUMBER: _ClassVar[int]
    PRIORS_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_OUTPUT_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    aliased: _containers.RepeatedScalarFieldContainer[str]
    columns: _containers.RepeatedScalarFieldContainer[str]
    integrate: _containers.RepeatedScalarFieldContainer[str]
    link_output: str
    predictors: _containers.RepeatedScalarFieldContainer[str]
    priors: _containers.RepeatedScalarFieldContainer[str]
    reports: _containers.RepeatedCompositeFieldContainer[FormulaResponse.Report]
    response_output: str
    text: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, columns: _Optional[_Iterable[str]] = ..., predictors: _Optional[_Iterable[str]] = ..., text: _Optional[str] = ..., integrate: _Optional[_Iterable[str]] = ..., reports: _Optional[_Iterable[_Union[FormulaResponse.Report, _Mapping]]] = ..., link_output: _Optional[str] = ..., response_output: _Optional[str] = ..., aliased: _Optional[_Iterable[str]] = ..., priors: _Optional[_Iterable[str]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...
