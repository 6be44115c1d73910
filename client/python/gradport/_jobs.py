"""Work that a server keeps on disk, and finishes after the client has gone."""

import contextlib
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from gradport import _arrays as arrays
from gradport import _handles as handles
from gradport._channel import Channel
from gradport._definition import Definition
from gradport._errors import JobFailed, Unavailable, warn_of
from gradport._job_results import JobResults
from gradport._messages import enum_name, to_dict
from gradport._transport import Transport
from gradport.v1 import array_pb2, jobs_pb2

Status = dict[str, Any]

_SERVICE = "/gradport.v1.Jobs/"


class Job:
    """A job on a server. It stays there, whatever becomes of this object, until it is deleted."""

    def __init__(self, channel: Channel, job_id: str) -> None:
        self._channel = channel
        self.id = job_id

    def status(self) -> Status:
        """The fields of `gradport jobs get --json`, with a `state` such as "running"."""
        return _status(self._channel.call(_SERVICE + "Get", self._name(), jobs_pb2.Job))

    def wait(self, *, progress: Callable[[Status], object] | None = None) -> JobResults:
        """Waits for the job to end, even through restarts of the server. Returns its results."""

        def watch(transport: Transport) -> Status | None:
            status = None
            try:
                with transport.replies(_SERVICE + "Watch", self._name(), jobs_pb2.Job) as replies:
                    for status in map(_status, replies):
                        if progress is not None:
                            progress(status)
            except Unavailable:
                if status is None:
                    raise
                return None  # The server was there a moment ago, so it gets another chance.
            return status

        while (status := self._channel.recovering(watch)) is None:
            pass
        if status["state"] != "succeeded":
            raise JobFailed(f"job {self.id}: {status['message'] or status['state']}")
        return self.fetch()

    def fetch(self) -> JobResults:
        """Each result, with a row for each item that is finished."""
        job = self._channel.call(_SERVICE + "Get", self._name(), jobs_pb2.Job)
        results = {name: self._fetch(name)[: job.finished_items] for name in sorted(job.results)}
        return JobResults(results, job)

    def cancel(self) -> Status:
        """Stops the job, and keeps the items that are finished."""
        return _status(self._channel.call(_SERVICE + "Cancel", self._name(), jobs_pb2.Job))

    def delete(self) -> None:
        self._channel.call(_SERVICE + "Delete", self._name(), jobs_pb2.DeleteJobResponse)

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    def _name(self) -> jobs_pb2.JobId:
        return jobs_pb2.JobId(id=self.id)

    def _fetch(self, result: str) -> arrays.Array:
        request = jobs_pb2.FetchRequest(id=self.id, result=result)
        return self._channel.recovering(Transport.download, _SERVICE + "Fetch", request)


class Submission(contextlib.ExitStack):
    """A job's request while it is being built. It holds the uploads until it is sent."""

    def __init__(self, channel: Channel, definition: Definition, request_id: str | None) -> None:
        super().__init__()
        self._channel = channel
        # With an ID, the request can be repeated if the server goes before it answers.
        self.request = jobs_pb2.JobRequest(
            request_id=request_id or uuid.uuid4().hex, definition=definition.message()
        )
        self.enter_context(definition.borrowing(channel, definition.data))

    def upload(self, name: str, rows: handles.ArrayLike, message: array_pb2.Array) -> None:
        if not isinstance(rows, handles.DeviceArray):
            rows = self.enter_context(
                handles.upload(self._channel, name, arrays.as_array(name, rows))
            )
        message.handle = rows.handle

    def send(self) -> Job:
        reply = self._channel.call(_SERVICE + "Submit", self.request, jobs_pb2.Job)
        warn_of(reply.warnings)
        return Job(self._channel, reply.id)


def statuses(channel: Channel, page_size: int) -> Iterator[Status]:
    request = jobs_pb2.ListJobsRequest(page_size=page_size)
    while True:
        page = channel.call(_SERVICE + "List", request, jobs_pb2.ListJobsResponse)
        yield from map(_status, page.jobs)
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token


def _status(job: jobs_pb2.Job) -> Status:
    plain = jobs_pb2.Job()
    plain.CopyFrom(job)
    plain.ClearField("results")
    fields = to_dict(plain)
    del fields["reports"], fields["sampling"]  # These serve to read the results.
    return fields | {
        "state": enum_name(job, "state"),
        "results": sorted(job.results),
        **{
            field: {array.name: list(array.shape) for array in getattr(job, field)}
            for field in ("parameters", "outputs", "observations")
        },
    }
