"""Run each request in a worker thread, with its own progress, until it ends or its client disconnects."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from underpaint.system.progress import listen_to_progress


@dataclass
class Job:
    task: str = ""
    fraction: float | None = None
    is_canceled: bool = False

    def record_progress(self, task: str, completed: float, total: float) -> None:
        """Raise ClientDisconnect in the worker thread if the job was canceled, which is how it stops."""
        if self.is_canceled:
            raise ClientDisconnect
        self.task, self.fraction = (task, completed / total) if completed < total else ("", None)


class JobRunner:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}

    def get_job(self, job_id: str) -> Job:
        """Return the running job, or an idle one if its request has not arrived or has ended."""
        return self._jobs.get(job_id, Job())

    async def run_job[R](self, request: Request, function: Callable[[], R]) -> R:
        """Call `function` as the job that the X-Job header names. The body of `request` must have been read."""
        job_id = request.headers.get("x-job", "")
        job = self._jobs[job_id] = Job()

        def call_with_listener() -> R:
            with listen_to_progress(job.record_progress):
                return function()

        async def cancel_on_disconnect() -> None:
            await request.receive()  # after the body, the only message is http.disconnect
            job.is_canceled = True

        watcher = asyncio.create_task(cancel_on_disconnect())
        try:
            return await run_in_threadpool(call_with_listener)
        finally:
            watcher.cancel()
            self._jobs.pop(job_id, None)
