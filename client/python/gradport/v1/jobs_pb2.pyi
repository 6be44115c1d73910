from gradport.v1 import array_pb2 as _array_pb2
from gradport.v1 import formula_pb2 as _formula_pb2
from gradport.v1 import sample_pb2 as _sample_pb2
from gradport.v1 import service_pb2 as _service_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DeleteJobResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class FetchRequest(_message.Message):
    __slots__ = ["id", "result"]
    ID_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    id: str
    result: str
    def __init__(self, id: _Optional[str] = ..., result: _Optional[str] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ["all_items", "chunk_size", "failed_items", "fingerprint", "finished_items", "first_failure", "first_item", "id", "items", "kind", "message", "observations", "outputs", "parameters", "repeatable", "reports", "request_id", "results", "sampling", "spans", "state", "submitted_unix_seconds", "warnings"]
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class ResultsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class Sampling(_message.Message):
        __slots__ = ["at_max_tree_depth", "divergences", "output_dtypes", "predictive_dtypes", "seed", "warnings"]
        AT_MAX_TREE_DEPTH_FIELD_NUMBER: _ClassVar[int]
        DIVERGENCES_FIELD_NUMBER: _ClassVar[int]
        OUTPUT_DTYPES_FIELD_NUMBER: _ClassVar[int]
        PREDICTIVE_DTYPES_FIELD_NUMBER: _ClassVar[int]
        SEED_FIELD_NUMBER: _ClassVar[int]
        WARNINGS_FIELD_NUMBER: _ClassVar[int]
        at_max_tree_depth: int
        divergences: int
        output_dtypes: _containers.RepeatedScalarFieldContainer[_array_pb2.DType]
        predictive_dtypes: _containers.RepeatedScalarFieldContainer[_array_pb2.DType]
        seed: int
        warnings: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, seed: _Optional[int] = ..., output_dtypes: _Optional[_Iterable[_Union[_array_pb2.DType, str]]] = ..., predictive_dtypes: _Optional[_Iterable[_Union[_array_pb2.DType, str]]] = ..., divergences: _Optional[int] = ..., at_max_tree_depth: _Optional[int] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...
    class Span(_message.Message):
        __slots__ = ["compute_units", "device", "driver", "first_item", "items", "version"]
        COMPUTE_UNITS_FIELD_NUMBER: _ClassVar[int]
        DEVICE_FIELD_NUMBER: _ClassVar[int]
        DRIVER_FIELD_NUMBER: _ClassVar[int]
        FIRST_ITEM_FIELD_NUMBER: _ClassVar[int]
        ITEMS_FIELD_NUMBER: _ClassVar[int]
        VERSION_FIELD_NUMBER: _ClassVar[int]
        compute_units: int
        device: str
        driver: str
        first_item: int
        items: int
        version: str
        def __init__(self, first_item: _Optional[int] = ..., items: _Optional[int] = ..., device: _Optional[str] = ..., driver: _Optional[str] = ..., version: _Optional[str] = ..., compute_units: _Optional[int] = ...) -> None: ...
    ALL_ITEMS_FIELD_NUMBER: _ClassVar[int]
    CHUNK_SIZE_FIELD_NUMBER: _ClassVar[int]
    FAILED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    FINISHED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    FIRST_FAILURE_FIELD_NUMBER: _ClassVar[int]
    FIRST_ITEM_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    REPEATABLE_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    SAMPLING_FIELD_NUMBER: _ClassVar[int]
    SPANS_FIELD_NUMBER: _ClassVar[int]
    STATE_CANCELLED: Job.State
    STATE_FAILED: Job.State
    STATE_FIELD_NUMBER: _ClassVar[int]
    STATE_QUEUED: Job.State
    STATE_RUNNING: Job.State
    STATE_SUCCEEDED: Job.State
    STATE_UNSPECIFIED: Job.State
    SUBMITTED_UNIX_SECONDS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    all_items: int
    chunk_size: int
    failed_items: int
    fingerprint: str
    finished_items: int
    first_failure: str
    first_item: int
    id: str
    items: int
    kind: str
    message: str
    observations: _containers.RepeatedCompositeFieldContainer[_service_pb2.ModelInfo.Parameter]
    outputs: _containers.RepeatedCompositeFieldContainer[_service_pb2.ModelInfo.Parameter]
    parameters: _containers.RepeatedCompositeFieldContainer[_service_pb2.ModelInfo.Parameter]
    repeatable: bool
    reports: _containers.RepeatedCompositeFieldContainer[_formula_pb2.FormulaResponse.Report]
    request_id: str
    results: _containers.MessageMap[str, _array_pb2.Array]
    sampling: Job.Sampling
    spans: _containers.RepeatedCompositeFieldContainer[Job.Span]
    state: Job.State
    submitted_unix_seconds: int
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., request_id: _Optional[str] = ..., kind: _Optional[str] = ..., state: _Optional[_Union[Job.State, str]] = ..., message: _Optional[str] = ..., fingerprint: _Optional[str] = ..., submitted_unix_seconds: _Optional[int] = ..., all_items: _Optional[int] = ..., chunk_size: _Optional[int] = ..., first_item: _Optional[int] = ..., items: _Optional[int] = ..., finished_items: _Optional[int] = ..., results: _Optional[_Mapping[str, _array_pb2.Array]] = ..., parameters: _Optional[_Iterable[_Union[_service_pb2.ModelInfo.Parameter, _Mapping]]] = ..., outputs: _Optional[_Iterable[_Union[_service_pb2.ModelInfo.Parameter, _Mapping]]] = ..., observations: _Optional[_Iterable[_Union[_service_pb2.ModelInfo.Parameter, _Mapping]]] = ..., reports: _Optional[_Iterable[_Union[_formula_pb2.FormulaResponse.Report, _Mapping]]] = ..., sampling: _Optional[_Union[Job.Sampling, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., spans: _Optional[_Iterable[_Union[Job.Span, _Mapping]]] = ..., repeatable: bool = ..., failed_items: _Optional[int] = ..., first_failure: _Optional[str] = ...) -> None: ...

class JobId(_message.Message):
    __slots__ = ["id"]
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class JobRequest(_message.Message):
    __slots__ = ["chunk_size", "definition", "evaluations", "fits", "request_id", "retry", "sample", "shard", "shards"]
    class Evaluations(_message.Message):
        __slots__ = ["inputs", "log_jacobian", "points"]
        class InputsEntry(_message.Message):
            __slots__ = ["key", "value"]
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: _array_pb2.Array
            def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
        INPUTS_FIELD_NUMBER: _ClassVar[int]
        LOG_JACOBIAN_FIELD_NUMBER: _ClassVar[int]
        POINTS_FIELD_NUMBER: _ClassVar[int]
        inputs: _containers.MessageMap[str, _array_pb2.Array]
        log_jacobian: bool
        points: _array_pb2.Array
        def __init__(self, points: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., log_jacobian: bool = ..., inputs: _Optional[_Mapping[str, _array_pb2.Array]] = ...) -> None: ...
    class Fits(_message.Message):
        __slots__ = ["bootstraps", "folds", "options", "random_starts", "starts", "weigh_rows", "weights"]
        BOOTSTRAPS_FIELD_NUMBER: _ClassVar[int]
        FOLDS_FIELD_NUMBER: _ClassVar[int]
        OPTIONS_FIELD_NUMBER: _ClassVar[int]
        RANDOM_STARTS_FIELD_NUMBER: _ClassVar[int]
        STARTS_FIELD_NUMBER: _ClassVar[int]
        WEIGHTS_FIELD_NUMBER: _ClassVar[int]
        WEIGH_ROWS_FIELD_NUMBER: _ClassVar[int]
        bootstraps: int
        folds: int
        options: _service_pb2.FitRequest
        random_starts: int
        starts: _array_pb2.Array
        weigh_rows: bool
        weights: str
        def __init__(self, options: _Optional[_Union[_service_pb2.FitRequest, _Mapping]] = ..., starts: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., random_starts: _Optional[int] = ..., bootstraps: _Optional[int] = ..., folds: _Optional[int] = ..., weights: _Optional[str] = ..., weigh_rows: bool = ...) -> None: ...
    CHUNK_SIZE_FIELD_NUMBER: _ClassVar[int]
    DEFINITION_FIELD_NUMBER: _ClassVar[int]
    EVALUATIONS_FIELD_NUMBER: _ClassVar[int]
    FITS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    RETRY_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    SHARDS_FIELD_NUMBER: _ClassVar[int]
    SHARD_FIELD_NUMBER: _ClassVar[int]
    chunk_size: int
    definition: _service_pb2.ModelDefinition
    evaluations: JobRequest.Evaluations
    fits: JobRequest.Fits
    request_id: str
    retry: bool
    sample: _sample_pb2.SampleRequest
    shard: int
    shards: int
    def __init__(self, request_id: _Optional[str] = ..., definition: _Optional[_Union[_service_pb2.ModelDefinition, _Mapping]] = ..., evaluations: _Optional[_Union[JobRequest.Evaluations, _Mapping]] = ..., fits: _Optional[_Union[JobRequest.Fits, _Mapping]] = ..., sample: _Optional[_Union[_sample_pb2.SampleRequest, _Mapping]] = ..., shard: _Optional[int] = ..., shards: _Optional[int] = ..., chunk_size: _Optional[int] = ..., retry: bool = ...) -> None: ...

class ListJobsRequest(_message.Message):
    __slots__ = ["page_size", "page_token"]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListJobsResponse(_message.Message):
    __slots__ = ["disk_bytes", "jobs", "next_page_token", "quota_bytes"]
    DISK_BYTES_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    QUOTA_BYTES_FIELD_NUMBER: _ClassVar[int]
    disk_bytes: int
    jobs: _containers.RepeatedCompositeFieldContainer[Job]
    next_page_token: str
    quota_bytes: int
    def __init__(self, jobs: _Optional[_Iterable[_Union[Job, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., disk_bytes: _Optional[int] = ..., quota_bytes: _Optional[int] = ...) -> None: ...
