from gradport.v1 import array_pb2 as _array_pb2
from gradport.v1 import formula_pb2 as _formula_pb2
from gradport.v1 import graph_pb2 as _graph_pb2
from gradport.v1 import predict_pb2 as _predict_pb2
from gradport.v1 import sample_pb2 as _sample_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ArrayChunk(_message.Message):
    __slots__ = ["data", "header", "shared"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    SHARED_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    header: _array_pb2.Array
    shared: _array_pb2.Shared
    def __init__(self, header: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., data: _Optional[bytes] = ..., shared: _Optional[_Union[_array_pb2.Shared, _Mapping]] = ...) -> None: ...

class ConstrainRequest(_message.Message):
    __slots__ = ["flat", "format", "model"]
    FLAT_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    flat: _array_pb2.Array
    format: ResultFormat
    model: str
    def __init__(self, model: _Optional[str] = ..., flat: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., format: _Optional[_Union[ResultFormat, _Mapping]] = ...) -> None: ...

class ConstrainResponse(_message.Message):
    __slots__ = ["parameters"]
    class ParametersEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    parameters: _containers.MessageMap[str, _array_pb2.Array]
    def __init__(self, parameters: _Optional[_Mapping[str, _array_pb2.Array]] = ...) -> None: ...

class Device(_message.Message):
    __slots__ = ["compute_units", "driver", "gpu", "index", "max_buffer_bytes", "memory_bytes", "name", "vendor"]
    COMPUTE_UNITS_FIELD_NUMBER: _ClassVar[int]
    DRIVER_FIELD_NUMBER: _ClassVar[int]
    GPU_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    MAX_BUFFER_BYTES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VENDOR_FIELD_NUMBER: _ClassVar[int]
    compute_units: int
    driver: str
    gpu: bool
    index: int
    max_buffer_bytes: int
    memory_bytes: int
    name: str
    vendor: str
    def __init__(self, index: _Optional[int] = ..., name: _Optional[str] = ..., vendor: _Optional[str] = ..., driver: _Optional[str] = ..., gpu: bool = ..., compute_units: _Optional[int] = ..., memory_bytes: _Optional[int] = ..., max_buffer_bytes: _Optional[int] = ...) -> None: ...

class DeviceList(_message.Message):
    __slots__ = ["advice", "devices"]
    ADVICE_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    advice: _containers.RepeatedScalarFieldContainer[str]
    devices: _containers.RepeatedCompositeFieldContainer[Device]
    def __init__(self, devices: _Optional[_Iterable[_Union[Device, _Mapping]]] = ..., advice: _Optional[_Iterable[str]] = ...) -> None: ...

class DownloadRequest(_message.Message):
    __slots__ = ["handle", "order"]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    handle: str
    order: _array_pb2.Order
    def __init__(self, handle: _Optional[str] = ..., order: _Optional[_Union[_array_pb2.Order, str]] = ...) -> None: ...

class EvaluateRequest(_message.Message):
    __slots__ = ["batched", "definition", "dense_jacobian", "flat", "flat_tangent", "format", "gradient", "hessian", "hvp", "inputs", "keep_tape", "log_jacobian", "merge", "model", "output_seeds", "outputs", "seed", "skip_value", "tangents", "tape", "time_kernels", "wrt"]
    class InputsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class OutputSeedsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class TangentsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    BATCHED_FIELD_NUMBER: _ClassVar[int]
    DEFINITION_FIELD_NUMBER: _ClassVar[int]
    DENSE_JACOBIAN_FIELD_NUMBER: _ClassVar[int]
    FLAT_FIELD_NUMBER: _ClassVar[int]
    FLAT_TANGENT_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    GRADIENT_FIELD_NUMBER: _ClassVar[int]
    HESSIAN_FIELD_NUMBER: _ClassVar[int]
    HVP_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    KEEP_TAPE_FIELD_NUMBER: _ClassVar[int]
    LOG_JACOBIAN_FIELD_NUMBER: _ClassVar[int]
    MERGE_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_SEEDS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SKIP_VALUE_FIELD_NUMBER: _ClassVar[int]
    TANGENTS_FIELD_NUMBER: _ClassVar[int]
    TAPE_FIELD_NUMBER: _ClassVar[int]
    TIME_KERNELS_FIELD_NUMBER: _ClassVar[int]
    WRT_FIELD_NUMBER: _ClassVar[int]
    batched: _containers.RepeatedScalarFieldContainer[str]
    definition: ModelDefinition
    dense_jacobian: bool
    flat: _array_pb2.Array
    flat_tangent: _array_pb2.Array
    format: ResultFormat
    gradient: bool
    hessian: bool
    hvp: bool
    inputs: _containers.MessageMap[str, _array_pb2.Array]
    keep_tape: bool
    log_jacobian: bool
    merge: bool
    model: str
    output_seeds: _containers.MessageMap[str, _array_pb2.Array]
    outputs: _containers.RepeatedScalarFieldContainer[str]
    seed: _array_pb2.Array
    skip_value: bool
    tangents: _containers.MessageMap[str, _array_pb2.Array]
    tape: str
    time_kernels: bool
    wrt: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, model: _Optional[str] = ..., definition: _Optional[_Union[ModelDefinition, _Mapping]] = ..., tape: _Optional[str] = ..., inputs: _Optional[_Mapping[str, _array_pb2.Array]] = ..., flat: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., log_jacobian: bool = ..., batched: _Optional[_Iterable[str]] = ..., wrt: _Optional[_Iterable[str]] = ..., outputs: _Optional[_Iterable[str]] = ..., skip_value: bool = ..., gradient: bool = ..., seed: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., output_seeds: _Optional[_Mapping[str, _array_pb2.Array]] = ..., tangents: _Optional[_Mapping[str, _array_pb2.Array]] = ..., flat_tangent: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., hvp: bool = ..., hessian: bool = ..., dense_jacobian: bool = ..., format: _Optional[_Union[ResultFormat, _Mapping]] = ..., keep_tape: bool = ..., time_kernels: bool = ..., merge: bool = ...) -> None: ...

class EvaluateResponse(_message.Message):
    __slots__ = ["by_differences", "dense_jacobian", "device", "each_kernel_seconds", "failures", "flat_gradient", "flat_hvp", "gradient", "hessian", "hvp", "kernel_seconds", "merged_calls", "output_tangents", "outputs", "repeatable", "tape", "value", "value_tangent", "warnings"]
    class Block(_message.Message):
        __slots__ = ["array", "by", "of"]
        ARRAY_FIELD_NUMBER: _ClassVar[int]
        BY_FIELD_NUMBER: _ClassVar[int]
        OF_FIELD_NUMBER: _ClassVar[int]
        array: _array_pb2.Array
        by: str
        of: str
        def __init__(self, of: _Optional[str] = ..., by: _Optional[str] = ..., array: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class Failure(_message.Message):
        __slots__ = ["message", "point"]
        MESSAGE_FIELD_NUMBER: _ClassVar[int]
        POINT_FIELD_NUMBER: _ClassVar[int]
        message: str
        point: int
        def __init__(self, point: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...
    class GradientEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class HvpEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class OutputTangentsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class OutputsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    BY_DIFFERENCES_FIELD_NUMBER: _ClassVar[int]
    DENSE_JACOBIAN_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    EACH_KERNEL_SECONDS_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    FLAT_GRADIENT_FIELD_NUMBER: _ClassVar[int]
    FLAT_HVP_FIELD_NUMBER: _ClassVar[int]
    GRADIENT_FIELD_NUMBER: _ClassVar[int]
    HESSIAN_FIELD_NUMBER: _ClassVar[int]
    HVP_FIELD_NUMBER: _ClassVar[int]
    KERNEL_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MERGED_CALLS_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_TANGENTS_FIELD_NUMBER: _ClassVar[int]
    REPEATABLE_FIELD_NUMBER: _ClassVar[int]
    TAPE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    VALUE_TANGENT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    by_differences: bool
    dense_jacobian: _containers.RepeatedCompositeFieldContainer[EvaluateResponse.Block]
    device: str
    each_kernel_seconds: _containers.RepeatedScalarFieldContainer[float]
    failures: _containers.RepeatedCompositeFieldContainer[EvaluateResponse.Failure]
    flat_gradient: _array_pb2.Array
    flat_hvp: _array_pb2.Array
    gradient: _containers.MessageMap[str, _array_pb2.Array]
    hessian: _containers.RepeatedCompositeFieldContainer[EvaluateResponse.Block]
    hvp: _containers.MessageMap[str, _array_pb2.Array]
    kernel_seconds: float
    merged_calls: int
    output_tangents: _containers.MessageMap[str, _array_pb2.Array]
    outputs: _containers.MessageMap[str, _array_pb2.Array]
    repeatable: bool
    tape: str
    value: _array_pb2.Array
    value_tangent: _array_pb2.Array
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., outputs: _Optional[_Mapping[str, _array_pb2.Array]] = ..., gradient: _Optional[_Mapping[str, _array_pb2.Array]] = ..., flat_gradient: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., value_tangent: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., output_tangents: _Optional[_Mapping[str, _array_pb2.Array]] = ..., hvp: _Optional[_Mapping[str, _array_pb2.Array]] = ..., flat_hvp: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., hessian: _Optional[_Iterable[_Union[EvaluateResponse.Block, _Mapping]]] = ..., dense_jacobian: _Optional[_Iterable[_Union[EvaluateResponse.Block, _Mapping]]] = ..., failures: _Optional[_Iterable[_Union[EvaluateResponse.Failure, _Mapping]]] = ..., tape: _Optional[str] = ..., device: _Optional[str] = ..., repeatable: bool = ..., kernel_seconds: _Optional[float] = ..., each_kernel_seconds: _Optional[_Iterable[float]] = ..., merged_calls: _Optional[int] = ..., warnings: _Optional[_Iterable[str]] = ..., by_differences: bool = ...) -> None: ...

class ExplainRequest(_message.Message):
    __slots__ = ["call", "loops", "source"]
    CALL_FIELD_NUMBER: _ClassVar[int]
    LOOPS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    call: EvaluateRequest
    loops: bool
    source: bool
    def __init__(self, call: _Optional[_Union[EvaluateRequest, _Mapping]] = ..., source: bool = ..., loops: bool = ...) -> None: ...

class Explanation(_message.Message):
    __slots__ = ["arena_bytes", "data_bytes", "derived_bytes", "device", "kernels", "notes", "passes", "repeatable", "schedule", "source", "warnings"]
    class Kernel(_message.Message):
        __slots__ = ["computes", "group_size", "groups", "lines", "loops", "name", "reads", "reason", "rows"]
        COMPUTES_FIELD_NUMBER: _ClassVar[int]
        GROUPS_FIELD_NUMBER: _ClassVar[int]
        GROUP_SIZE_FIELD_NUMBER: _ClassVar[int]
        LINES_FIELD_NUMBER: _ClassVar[int]
        LOOPS_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        READS_FIELD_NUMBER: _ClassVar[int]
        REASON_FIELD_NUMBER: _ClassVar[int]
        ROWS_FIELD_NUMBER: _ClassVar[int]
        computes: str
        group_size: int
        groups: int
        lines: _containers.RepeatedScalarFieldContainer[int]
        loops: str
        name: str
        reads: _containers.RepeatedScalarFieldContainer[str]
        reason: str
        rows: int
        def __init__(self, name: _Optional[str] = ..., rows: _Optional[int] = ..., groups: _Optional[int] = ..., group_size: _Optional[int] = ..., reads: _Optional[_Iterable[str]] = ..., computes: _Optional[str] = ..., reason: _Optional[str] = ..., lines: _Optional[_Iterable[int]] = ..., loops: _Optional[str] = ...) -> None: ...
    class PassesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    ARENA_BYTES_FIELD_NUMBER: _ClassVar[int]
    DATA_BYTES_FIELD_NUMBER: _ClassVar[int]
    DERIVED_BYTES_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    KERNELS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    PASSES_FIELD_NUMBER: _ClassVar[int]
    REPEATABLE_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    arena_bytes: int
    data_bytes: int
    derived_bytes: int
    device: str
    kernels: _containers.RepeatedCompositeFieldContainer[Explanation.Kernel]
    notes: _containers.RepeatedScalarFieldContainer[str]
    passes: _containers.ScalarMap[str, int]
    repeatable: bool
    schedule: str
    source: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, device: _Optional[str] = ..., schedule: _Optional[str] = ..., kernels: _Optional[_Iterable[_Union[Explanation.Kernel, _Mapping]]] = ..., passes: _Optional[_Mapping[str, int]] = ..., notes: _Optional[_Iterable[str]] = ..., data_bytes: _Optional[int] = ..., derived_bytes: _Optional[int] = ..., arena_bytes: _Optional[int] = ..., repeatable: bool = ..., source: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class FitProgress(_message.Message):
    __slots__ = ["evaluations", "iteration", "method", "seconds", "value"]
    EVALUATIONS_FIELD_NUMBER: _ClassVar[int]
    ITERATION_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    evaluations: int
    iteration: int
    method: str
    seconds: float
    value: float
    def __init__(self, method: _Optional[str] = ..., iteration: _Optional[int] = ..., evaluations: _Optional[int] = ..., value: _Optional[float] = ..., seconds: _Optional[float] = ...) -> None: ...

class FitRequest(_message.Message):
    __slots__ = ["allow_bounds", "clusters", "format", "inputs", "level", "max_hessian_size", "max_iterations", "max_uncertainty_size", "minimize", "model", "outputs", "reports", "robust", "seed", "start"]
    class InputsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class StartEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    ALLOW_BOUNDS_FIELD_NUMBER: _ClassVar[int]
    CLUSTERS_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    MAX_HESSIAN_SIZE_FIELD_NUMBER: _ClassVar[int]
    MAX_ITERATIONS_FIELD_NUMBER: _ClassVar[int]
    MAX_UNCERTAINTY_SIZE_FIELD_NUMBER: _ClassVar[int]
    MINIMIZE_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    ROBUST_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    allow_bounds: bool
    clusters: _array_pb2.Array
    format: ResultFormat
    inputs: _containers.MessageMap[str, _array_pb2.Array]
    level: float
    max_hessian_size: int
    max_iterations: int
    max_uncertainty_size: int
    minimize: bool
    model: str
    outputs: _containers.RepeatedScalarFieldContainer[str]
    reports: _containers.RepeatedCompositeFieldContainer[_formula_pb2.FormulaResponse.Report]
    robust: bool
    seed: int
    start: _containers.MessageMap[str, _array_pb2.Array]
    def __init__(self, model: _Optional[str] = ..., start: _Optional[_Mapping[str, _array_pb2.Array]] = ..., inputs: _Optional[_Mapping[str, _array_pb2.Array]] = ..., minimize: bool = ..., seed: _Optional[int] = ..., outputs: _Optional[_Iterable[str]] = ..., max_iterations: _Optional[int] = ..., max_hessian_size: _Optional[int] = ..., format: _Optional[_Union[ResultFormat, _Mapping]] = ..., level: _Optional[float] = ..., robust: bool = ..., clusters: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., allow_bounds: bool = ..., max_uncertainty_size: _Optional[int] = ..., reports: _Optional[_Iterable[_Union[_formula_pb2.FormulaResponse.Report, _Mapping]]] = ...) -> None: ...

class FitResponse(_message.Message):
    __slots__ = ["progress", "result"]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    progress: FitProgress
    result: FitResult
    def __init__(self, progress: _Optional[_Union[FitProgress, _Mapping]] = ..., result: _Optional[_Union[FitResult, _Mapping]] = ...) -> None: ...

class FitResult(_message.Message):
    __slots__ = ["aic", "bic", "converged", "covariance", "device", "estimate", "evaluations", "flat", "integrated", "iterations", "level", "lower", "message", "outcome", "output_lower", "output_p_value", "output_std_error", "output_upper", "outputs", "p_value", "parameters", "rows", "std_error", "uncertainty", "upper", "value", "warnings"]
    class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class EstimateEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class LowerEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class OutputLowerEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class OutputPValueEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class OutputStdErrorEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class OutputUpperEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class OutputsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class PValueEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class StdErrorEntry(_message.Message):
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
    class UpperEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    AIC_FIELD_NUMBER: _ClassVar[int]
    BIC_FIELD_NUMBER: _ClassVar[int]
    CONVERGED_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    ESTIMATE_FIELD_NUMBER: _ClassVar[int]
    EVALUATIONS_FIELD_NUMBER: _ClassVar[int]
    FLAT_FIELD_NUMBER: _ClassVar[int]
    INTEGRATED_FIELD_NUMBER: _ClassVar[int]
    ITERATIONS_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_BAD_START: FitResult.Outcome
    OUTCOME_CONVERGED: FitResult.Outcome
    OUTCOME_DIVERGED: FitResult.Outcome
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_ITERATION_LIMIT: FitResult.Outcome
    OUTCOME_SINGULAR: FitResult.Outcome
    OUTCOME_STALLED: FitResult.Outcome
    OUTCOME_UNSPECIFIED: FitResult.Outcome
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_LOWER_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_P_VALUE_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_STD_ERROR_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_UPPER_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    STD_ERROR_FIELD_NUMBER: _ClassVar[int]
    UNCERTAINTY_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    aic: float
    bic: float
    converged: bool
    covariance: _array_pb2.Array
    device: str
    estimate: _containers.MessageMap[str, _array_pb2.Array]
    evaluations: int
    flat: _array_pb2.Array
    integrated: _containers.RepeatedScalarFieldContainer[str]
    iterations: int
    level: float
    lower: _containers.MessageMap[str, _array_pb2.Array]
    message: str
    outcome: FitResult.Outcome
    output_lower: _containers.MessageMap[str, _array_pb2.Array]
    output_p_value: _containers.MessageMap[str, _array_pb2.Array]
    output_std_error: _containers.MessageMap[str, _array_pb2.Array]
    output_upper: _containers.MessageMap[str, _array_pb2.Array]
    outputs: _containers.MessageMap[str, _array_pb2.Array]
    p_value: _containers.MessageMap[str, _array_pb2.Array]
    parameters: _containers.RepeatedScalarFieldContainer[str]
    rows: int
    std_error: _containers.MessageMap[str, _array_pb2.Array]
    uncertainty: _containers.MessageMap[str, _array_pb2.Array]
    upper: _containers.MessageMap[str, _array_pb2.Array]
    value: float
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, converged: bool = ..., outcome: _Optional[_Union[FitResult.Outcome, str]] = ..., message: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ..., value: _Optional[float] = ..., parameters: _Optional[_Iterable[str]] = ..., estimate: _Optional[_Mapping[str, _array_pb2.Array]] = ..., flat: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., outputs: _Optional[_Mapping[str, _array_pb2.Array]] = ..., std_error: _Optional[_Mapping[str, _array_pb2.Array]] = ..., output_std_error: _Optional[_Mapping[str, _array_pb2.Array]] = ..., covariance: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., iterations: _Optional[int] = ..., evaluations: _Optional[int] = ..., device: _Optional[str] = ..., integrated: _Optional[_Iterable[str]] = ..., lower: _Optional[_Mapping[str, _array_pb2.Array]] = ..., upper: _Optional[_Mapping[str, _array_pb2.Array]] = ..., p_value: _Optional[_Mapping[str, _array_pb2.Array]] = ..., output_lower: _Optional[_Mapping[str, _array_pb2.Array]] = ..., output_upper: _Optional[_Mapping[str, _array_pb2.Array]] = ..., output_p_value: _Optional[_Mapping[str, _array_pb2.Array]] = ..., level: _Optional[float] = ..., rows: _Optional[int] = ..., aic: _Optional[float] = ..., bic: _Optional[float] = ..., uncertainty: _Optional[_Mapping[str, _array_pb2.Array]] = ...) -> None: ...

class Fitted(_message.Message):
    __slots__ = ["facts"]
    class FactsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    FACTS_FIELD_NUMBER: _ClassVar[int]
    facts: _containers.MessageMap[str, _array_pb2.Array]
    def __init__(self, facts: _Optional[_Mapping[str, _array_pb2.Array]] = ...) -> None: ...

class GetFittedRequest(_message.Message):
    __slots__ = ["model"]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: str
    def __init__(self, model: _Optional[str] = ...) -> None: ...

class GetInfoRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class InspectRequest(_message.Message):
    __slots__ = ["graph", "integrate", "only_outputs", "text"]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    INTEGRATE_FIELD_NUMBER: _ClassVar[int]
    ONLY_OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    graph: _graph_pb2.Graph
    integrate: _containers.RepeatedScalarFieldContainer[str]
    only_outputs: _containers.RepeatedScalarFieldContainer[str]
    text: str
    def __init__(self, text: _Optional[str] = ..., graph: _Optional[_Union[_graph_pb2.Graph, _Mapping]] = ..., only_outputs: _Optional[_Iterable[str]] = ..., integrate: _Optional[_Iterable[str]] = ...) -> None: ...

class InspectResponse(_message.Message):
    __slots__ = ["names", "outputs"]
    class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Name(_message.Message):
        __slots__ = ["name", "only_groups", "role", "takes_new_labels"]
        NAME_FIELD_NUMBER: _ClassVar[int]
        ONLY_GROUPS_FIELD_NUMBER: _ClassVar[int]
        ROLE_FIELD_NUMBER: _ClassVar[int]
        TAKES_NEW_LABELS_FIELD_NUMBER: _ClassVar[int]
        name: str
        only_groups: bool
        role: InspectResponse.Role
        takes_new_labels: bool
        def __init__(self, name: _Optional[str] = ..., role: _Optional[_Union[InspectResponse.Role, str]] = ..., only_groups: bool = ..., takes_new_labels: bool = ...) -> None: ...
    NAMES_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    ROLE_DATA: InspectResponse.Role
    ROLE_FREE: InspectResponse.Role
    ROLE_INPUT: InspectResponse.Role
    ROLE_PARAM: InspectResponse.Role
    ROLE_UNSPECIFIED: InspectResponse.Role
    names: _containers.RepeatedCompositeFieldContainer[InspectResponse.Name]
    outputs: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, names: _Optional[_Iterable[_Union[InspectResponse.Name, _Mapping]]] = ..., outputs: _Optional[_Iterable[str]] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ["evict_after_seconds", "job_quota_bytes", "max_batch", "max_draws_bytes", "max_elements", "max_handles", "max_message_bytes", "max_nesting", "max_nodes", "max_operations", "max_queue", "max_sampler_bytes", "max_streams", "max_text_bytes", "memory_bytes", "tape_expiry_seconds", "tenant_job_quota_bytes", "tenant_memory_bytes"]
    EVICT_AFTER_SECONDS_FIELD_NUMBER: _ClassVar[int]
    JOB_QUOTA_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_BATCH_FIELD_NUMBER: _ClassVar[int]
    MAX_DRAWS_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_ELEMENTS_FIELD_NUMBER: _ClassVar[int]
    MAX_HANDLES_FIELD_NUMBER: _ClassVar[int]
    MAX_MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_NESTING_FIELD_NUMBER: _ClassVar[int]
    MAX_NODES_FIELD_NUMBER: _ClassVar[int]
    MAX_OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    MAX_QUEUE_FIELD_NUMBER: _ClassVar[int]
    MAX_SAMPLER_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_STREAMS_FIELD_NUMBER: _ClassVar[int]
    MAX_TEXT_BYTES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    TAPE_EXPIRY_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TENANT_JOB_QUOTA_BYTES_FIELD_NUMBER: _ClassVar[int]
    TENANT_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    evict_after_seconds: float
    job_quota_bytes: int
    max_batch: int
    max_draws_bytes: int
    max_elements: int
    max_handles: int
    max_message_bytes: int
    max_nesting: int
    max_nodes: int
    max_operations: int
    max_queue: int
    max_sampler_bytes: int
    max_streams: int
    max_text_bytes: int
    memory_bytes: int
    tape_expiry_seconds: float
    tenant_job_quota_bytes: int
    tenant_memory_bytes: int
    def __init__(self, max_message_bytes: _Optional[int] = ..., tape_expiry_seconds: _Optional[float] = ..., evict_after_seconds: _Optional[float] = ..., max_text_bytes: _Optional[int] = ..., max_nesting: _Optional[int] = ..., max_nodes: _Optional[int] = ..., max_elements: _Optional[int] = ..., max_operations: _Optional[int] = ..., max_batch: _Optional[int] = ..., max_sampler_bytes: _Optional[int] = ..., max_draws_bytes: _Optional[int] = ..., max_streams: _Optional[int] = ..., max_queue: _Optional[int] = ..., max_handles: _Optional[int] = ..., tenant_memory_bytes: _Optional[int] = ..., tenant_job_quota_bytes: _Optional[int] = ..., memory_bytes: _Optional[int] = ..., job_quota_bytes: _Optional[int] = ...) -> None: ...

class ListDevicesRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ModelDefinition(_message.Message):
    __slots__ = ["data", "dtype", "fitted", "graph", "integrate", "options", "quadrature", "text"]
    class DataEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    DATA_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    FITTED_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    INTEGRATE_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    QUADRATURE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    data: _containers.MessageMap[str, _array_pb2.Array]
    dtype: _array_pb2.DType
    fitted: Fitted
    graph: _graph_pb2.Graph
    integrate: _containers.RepeatedScalarFieldContainer[str]
    options: PlanOptions
    quadrature: int
    text: str
    def __init__(self, text: _Optional[str] = ..., graph: _Optional[_Union[_graph_pb2.Graph, _Mapping]] = ..., data: _Optional[_Mapping[str, _array_pb2.Array]] = ..., dtype: _Optional[_Union[_array_pb2.DType, str]] = ..., options: _Optional[_Union[PlanOptions, _Mapping]] = ..., fitted: _Optional[_Union[Fitted, _Mapping]] = ..., integrate: _Optional[_Iterable[str]] = ..., quadrature: _Optional[int] = ...) -> None: ...

class ModelInfo(_message.Message):
    __slots__ = ["device", "flat_size", "handle", "integrated", "output_axes", "outputs", "parameters", "warnings"]
    class Axis(_message.Message):
        __slots__ = ["codes_of", "columns_of", "names", "rows"]
        CODES_OF_FIELD_NUMBER: _ClassVar[int]
        COLUMNS_OF_FIELD_NUMBER: _ClassVar[int]
        NAMES_FIELD_NUMBER: _ClassVar[int]
        ROWS_FIELD_NUMBER: _ClassVar[int]
        codes_of: str
        columns_of: str
        names: _containers.RepeatedScalarFieldContainer[str]
        rows: bool
        def __init__(self, codes_of: _Optional[str] = ..., columns_of: _Optional[str] = ..., names: _Optional[_Iterable[str]] = ..., rows: bool = ...) -> None: ...
    class Parameter(_message.Message):
        __slots__ = ["axes", "flat_offset", "flat_size", "name", "shape"]
        AXES_FIELD_NUMBER: _ClassVar[int]
        FLAT_OFFSET_FIELD_NUMBER: _ClassVar[int]
        FLAT_SIZE_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        SHAPE_FIELD_NUMBER: _ClassVar[int]
        axes: _containers.RepeatedCompositeFieldContainer[ModelInfo.Axis]
        flat_offset: int
        flat_size: int
        name: str
        shape: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, name: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., flat_offset: _Optional[int] = ..., flat_size: _Optional[int] = ..., axes: _Optional[_Iterable[_Union[ModelInfo.Axis, _Mapping]]] = ...) -> None: ...
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    FLAT_SIZE_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    INTEGRATED_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_AXES_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    device: str
    flat_size: int
    handle: str
    integrated: _containers.RepeatedCompositeFieldContainer[ModelInfo.Parameter]
    output_axes: _containers.RepeatedCompositeFieldContainer[ModelInfo.Parameter]
    outputs: _containers.RepeatedScalarFieldContainer[str]
    parameters: _containers.RepeatedCompositeFieldContainer[ModelInfo.Parameter]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, handle: _Optional[str] = ..., parameters: _Optional[_Iterable[_Union[ModelInfo.Parameter, _Mapping]]] = ..., flat_size: _Optional[int] = ..., outputs: _Optional[_Iterable[str]] = ..., device: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ..., integrated: _Optional[_Iterable[_Union[ModelInfo.Parameter, _Mapping]]] = ..., output_axes: _Optional[_Iterable[_Union[ModelInfo.Parameter, _Mapping]]] = ...) -> None: ...

class PlanOptions(_message.Message):
    __slots__ = ["scatter", "schedule"]
    class Scatter(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Schedule(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    SCATTER_AUTO: PlanOptions.Scatter
    SCATTER_FIELD_NUMBER: _ClassVar[int]
    SCATTER_GLOBAL_ATOMICS: PlanOptions.Scatter
    SCATTER_LOCAL_ATOMICS: PlanOptions.Scatter
    SCATTER_PRIVATE_COPIES: PlanOptions.Scatter
    SCATTER_SORTED_SEGMENTS: PlanOptions.Scatter
    SCHEDULE_AUTO: PlanOptions.Schedule
    SCHEDULE_CPU: PlanOptions.Schedule
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_GPU: PlanOptions.Schedule
    scatter: PlanOptions.Scatter
    schedule: PlanOptions.Schedule
    def __init__(self, schedule: _Optional[_Union[PlanOptions.Schedule, str]] = ..., scatter: _Optional[_Union[PlanOptions.Scatter, str]] = ...) -> None: ...

class Rank(_message.Message):
    __slots__ = ["device", "device_bytes", "host", "peak_device_bytes"]
    DEVICE_BYTES_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    PEAK_DEVICE_BYTES_FIELD_NUMBER: _ClassVar[int]
    device: str
    device_bytes: int
    host: str
    peak_device_bytes: int
    def __init__(self, host: _Optional[str] = ..., device: _Optional[str] = ..., device_bytes: _Optional[int] = ..., peak_device_bytes: _Optional[int] = ...) -> None: ...

class ReleaseRequest(_message.Message):
    __slots__ = ["handles"]
    HANDLES_FIELD_NUMBER: _ClassVar[int]
    handles: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, handles: _Optional[_Iterable[str]] = ...) -> None: ...

class ReleaseResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ResultFormat(_message.Message):
    __slots__ = ["encoding", "order"]
    class Encoding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ENCODING_BYTES: ResultFormat.Encoding
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    ENCODING_HANDLES: ResultFormat.Encoding
    ENCODING_NUMBERS: ResultFormat.Encoding
    ORDER_FIELD_NUMBER: _ClassVar[int]
    encoding: ResultFormat.Encoding
    order: _array_pb2.Order
    def __init__(self, encoding: _Optional[_Union[ResultFormat.Encoding, str]] = ..., order: _Optional[_Union[_array_pb2.Order, str]] = ...) -> None: ...

class ServerInfo(_message.Message):
    __slots__ = ["device", "limits", "ranks", "revision", "tenant", "usage", "version"]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    RANKS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    device: Device
    limits: Limits
    ranks: _containers.RepeatedCompositeFieldContainer[Rank]
    revision: int
    tenant: str
    usage: Usage
    version: str
    def __init__(self, version: _Optional[str] = ..., device: _Optional[_Union[Device, _Mapping]] = ..., usage: _Optional[_Union[Usage, _Mapping]] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., tenant: _Optional[str] = ..., ranks: _Optional[_Iterable[_Union[Rank, _Mapping]]] = ..., revision: _Optional[int] = ...) -> None: ...

class UnconstrainRequest(_message.Message):
    __slots__ = ["format", "model", "parameters"]
    class ParametersEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    format: ResultFormat
    model: str
    parameters: _containers.MessageMap[str, _array_pb2.Array]
    def __init__(self, model: _Optional[str] = ..., parameters: _Optional[_Mapping[str, _array_pb2.Array]] = ..., format: _Optional[_Union[ResultFormat, _Mapping]] = ...) -> None: ...

class UnconstrainResponse(_message.Message):
    __slots__ = ["flat"]
    FLAT_FIELD_NUMBER: _ClassVar[int]
    flat: _array_pb2.Array
    def __init__(self, flat: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...

class Usage(_message.Message):
    __slots__ = ["arrays", "device_bytes", "models", "peak_device_bytes", "programs_built", "tapes"]
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    DEVICE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    PEAK_DEVICE_BYTES_FIELD_NUMBER: _ClassVar[int]
    PROGRAMS_BUILT_FIELD_NUMBER: _ClassVar[int]
    TAPES_FIELD_NUMBER: _ClassVar[int]
    arrays: int
    device_bytes: int
    models: int
    peak_device_bytes: int
    programs_built: int
    tapes: int
    def __init__(self, device_bytes: _Optional[int] = ..., peak_device_bytes: _Optional[int] = ..., programs_built: _Optional[int] = ..., arrays: _Optional[int] = ..., models: _Optional[int] = ..., tapes: _Optional[int] = ...) -> None: ...
