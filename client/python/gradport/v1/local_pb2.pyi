from gradport.v1 import array_pb2 as _array_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class LocalEvent(_message.Message):
    __slots__ = ["offer", "uploaded"]
    class Offer(_message.Message):
        __slots__ = ["memory_bytes", "secret", "socket", "spin"]
        MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
        SECRET_FIELD_NUMBER: _ClassVar[int]
        SOCKET_FIELD_NUMBER: _ClassVar[int]
        SPIN_FIELD_NUMBER: _ClassVar[int]
        memory_bytes: int
        secret: str
        socket: str
        spin: bool
        def __init__(self, socket: _Optional[str] = ..., secret: _Optional[str] = ..., memory_bytes: _Optional[int] = ..., spin: bool = ...) -> None: ...
    OFFER_FIELD_NUMBER: _ClassVar[int]
    UPLOADED_FIELD_NUMBER: _ClassVar[int]
    offer: LocalEvent.Offer
    uploaded: _array_pb2.Array
    def __init__(self, offer: _Optional[_Union[LocalEvent.Offer, _Mapping]] = ..., uploaded: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...

class OpenRequest(_message.Message):
    __slots__ = ["purpose"]
    class Purpose(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    PURPOSE_EVALUATE: OpenRequest.Purpose
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_UPLOAD: OpenRequest.Purpose
    purpose: OpenRequest.Purpose
    def __init__(self, purpose: _Optional[_Union[OpenRequest.Purpose, str]] = ...) -> None: ...
