from gradport.v1 import array_pb2 as _array_pb2
from gradport.v1 import formula_pb2 as _formula_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Draws(_message.Message):
    __slots__ = ["chain", "count", "first", "flat", "log_likelihood", "observed", "outputs", "parameters", "predictive", "stats"]
    class LogLikelihoodEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class ObservedEntry(_message.Message):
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
    class ParametersEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class PredictiveEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    class StatsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    CHAIN_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    FLAT_FIELD_NUMBER: _ClassVar[int]
    LOG_LIKELIHOOD_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    PREDICTIVE_FIELD_NUMBER: _ClassVar[int]
    STATS_FIELD_NUMBER: _ClassVar[int]
    chain: int
    count: int
    first: int
    flat: _array_pb2.Array
    log_likelihood: _containers.MessageMap[str, _array_pb2.Array]
    observed: _containers.MessageMap[str, _array_pb2.Array]
    outputs: _containers.MessageMap[str, _array_pb2.Array]
    parameters: _containers.MessageMap[str, _array_pb2.Array]
    predictive: _containers.MessageMap[str, _array_pb2.Array]
    stats: _containers.MessageMap[str, _array_pb2.Array]
    def __init__(self, chain: _Optional[int] = ..., first: _Optional[int] = ..., count: _Optional[int] = ..., parameters: _Optional[_Mapping[str, _array_pb2.Array]] = ..., stats: _Optional[_Mapping[str, _array_pb2.Array]] = ..., flat: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., outputs: _Optional[_Mapping[str, _array_pb2.Array]] = ..., log_likelihood: _Optional[_Mapping[str, _array_pb2.Array]] = ..., predictive: _Optional[_Mapping[str, _array_pb2.Array]] = ..., observed: _Optional[_Mapping[str, _array_pb2.Array]] = ...) -> None: ...

class GenerateRequest(_message.Message):
    __slots__ = ["draws", "inputs", "model", "numbers", "quantities", "seed"]
    class InputsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    DRAWS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    QUANTITIES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    draws: Draws
    inputs: _containers.MessageMap[str, _array_pb2.Array]
    model: str
    numbers: bool
    quantities: Quantities
    seed: int
    def __init__(self, model: _Optional[str] = ..., draws: _Optional[_Union[Draws, _Mapping]] = ..., inputs: _Optional[_Mapping[str, _array_pb2.Array]] = ..., quantities: _Optional[_Union[Quantities, _Mapping]] = ..., seed: _Optional[int] = ..., numbers: bool = ...) -> None: ...

class Quantities(_message.Message):
    __slots__ = ["log_likelihood", "new_rows", "outputs", "predictive"]
    LOG_LIKELIHOOD_FIELD_NUMBER: _ClassVar[int]
    NEW_ROWS_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    PREDICTIVE_FIELD_NUMBER: _ClassVar[int]
    log_likelihood: bool
    new_rows: str
    outputs: _containers.RepeatedScalarFieldContainer[str]
    predictive: bool
    def __init__(self, outputs: _Optional[_Iterable[str]] = ..., log_likelihood: bool = ..., predictive: bool = ..., new_rows: _Optional[str] = ...) -> None: ...

class SampleProgress(_message.Message):
    __slots__ = ["divergences", "finished", "gradients", "seconds", "seconds_left", "total", "warming_up"]
    DIVERGENCES_FIELD_NUMBER: _ClassVar[int]
    FINISHED_FIELD_NUMBER: _ClassVar[int]
    GRADIENTS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_LEFT_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    WARMING_UP_FIELD_NUMBER: _ClassVar[int]
    divergences: int
    finished: int
    gradients: int
    seconds: float
    seconds_left: float
    total: int
    warming_up: bool
    def __init__(self, finished: _Optional[int] = ..., total: _Optional[int] = ..., warming_up: bool = ..., divergences: _Optional[int] = ..., gradients: _Optional[int] = ..., seconds: _Optional[float] = ..., seconds_left: _Optional[float] = ...) -> None: ...

class SampleRequest(_message.Message):
    __slots__ = ["chain_starts", "chains", "draws", "flat", "inputs", "keep", "max_tree_depth", "metric", "model", "numbers", "quantities", "reports", "seed", "start", "target_accept", "thin", "warmup"]
    class Metric(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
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
    CHAINS_FIELD_NUMBER: _ClassVar[int]
    CHAIN_STARTS_FIELD_NUMBER: _ClassVar[int]
    DRAWS_FIELD_NUMBER: _ClassVar[int]
    FLAT_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    MAX_TREE_DEPTH_FIELD_NUMBER: _ClassVar[int]
    METRIC_DIAGONAL: SampleRequest.Metric
    METRIC_FIELD_NUMBER: _ClassVar[int]
    METRIC_LOW_RANK: SampleRequest.Metric
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    QUANTITIES_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    TARGET_ACCEPT_FIELD_NUMBER: _ClassVar[int]
    THIN_FIELD_NUMBER: _ClassVar[int]
    WARMUP_FIELD_NUMBER: _ClassVar[int]
    chain_starts: _array_pb2.Array
    chains: int
    draws: int
    flat: bool
    inputs: _containers.MessageMap[str, _array_pb2.Array]
    keep: _containers.RepeatedScalarFieldContainer[str]
    max_tree_depth: int
    metric: SampleRequest.Metric
    model: str
    numbers: bool
    quantities: Quantities
    reports: _containers.RepeatedCompositeFieldContainer[_formula_pb2.FormulaResponse.Report]
    seed: int
    start: _containers.MessageMap[str, _array_pb2.Array]
    target_accept: float
    thin: int
    warmup: int
    def __init__(self, model: _Optional[str] = ..., start: _Optional[_Mapping[str, _array_pb2.Array]] = ..., inputs: _Optional[_Mapping[str, _array_pb2.Array]] = ..., chain_starts: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., chains: _Optional[int] = ..., warmup: _Optional[int] = ..., draws: _Optional[int] = ..., thin: _Optional[int] = ..., seed: _Optional[int] = ..., target_accept: _Optional[float] = ..., max_tree_depth: _Optional[int] = ..., metric: _Optional[_Union[SampleRequest.Metric, str]] = ..., keep: _Optional[_Iterable[str]] = ..., flat: bool = ..., quantities: _Optional[_Union[Quantities, _Mapping]] = ..., numbers: bool = ..., reports: _Optional[_Iterable[_Union[_formula_pb2.FormulaResponse.Report, _Mapping]]] = ...) -> None: ...

class SampleResponse(_message.Message):
    __slots__ = ["draws", "progress", "summary"]
    DRAWS_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    draws: Draws
    progress: SampleProgress
    summary: SampleSummary
    def __init__(self, progress: _Optional[_Union[SampleProgress, _Mapping]] = ..., draws: _Optional[_Union[Draws, _Mapping]] = ..., summary: _Optional[_Union[SampleSummary, _Mapping]] = ...) -> None: ...

class SampleSummary(_message.Message):
    __slots__ = ["at_max_tree_depth", "device", "divergences", "e_bfmi", "gradients", "probabilities", "seconds", "variables", "warnings"]
    class Variable(_message.Message):
        __slots__ = ["ess_bulk", "ess_tail", "mcse", "mean", "name", "quantiles", "r_hat", "sd"]
        ESS_BULK_FIELD_NUMBER: _ClassVar[int]
        ESS_TAIL_FIELD_NUMBER: _ClassVar[int]
        MCSE_FIELD_NUMBER: _ClassVar[int]
        MEAN_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        QUANTILES_FIELD_NUMBER: _ClassVar[int]
        R_HAT_FIELD_NUMBER: _ClassVar[int]
        SD_FIELD_NUMBER: _ClassVar[int]
        ess_bulk: _array_pb2.Array
        ess_tail: _array_pb2.Array
        mcse: _array_pb2.Array
        mean: _array_pb2.Array
        name: str
        quantiles: _containers.RepeatedCompositeFieldContainer[_array_pb2.Array]
        r_hat: _array_pb2.Array
        sd: _array_pb2.Array
        def __init__(self, name: _Optional[str] = ..., mean: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., sd: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., quantiles: _Optional[_Iterable[_Union[_array_pb2.Array, _Mapping]]] = ..., mcse: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., r_hat: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., ess_bulk: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., ess_tail: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    AT_MAX_TREE_DEPTH_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    DIVERGENCES_FIELD_NUMBER: _ClassVar[int]
    E_BFMI_FIELD_NUMBER: _ClassVar[int]
    GRADIENTS_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    at_max_tree_depth: int
    device: str
    divergences: int
    e_bfmi: _containers.RepeatedScalarFieldContainer[float]
    gradients: int
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    seconds: float
    variables: _containers.RepeatedCompositeFieldContainer[SampleSummary.Variable]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, variables: _Optional[_Iterable[_Union[SampleSummary.Variable, _Mapping]]] = ..., probabilities: _Optional[_Iterable[float]] = ..., e_bfmi: _Optional[_Iterable[float]] = ..., divergences: _Optional[int] = ..., at_max_tree_depth: _Optional[int] = ..., warnings: _Optional[_Iterable[str]] = ..., gradients: _Optional[int] = ..., seconds: _Optional[float] = ..., device: _Optional[str] = ...) -> None: ...

class SummarizeRequest(_message.Message):
    __slots__ = ["draws", "sampled"]
    DRAWS_FIELD_NUMBER: _ClassVar[int]
    SAMPLED_FIELD_NUMBER: _ClassVar[int]
    draws: Draws
    sampled: SampleRequest
    def __init__(self, sampled: _Optional[_Union[SampleRequest, _Mapping]] = ..., draws: _Optional[_Union[Draws, _Mapping]] = ...) -> None: ...
