"""Helpers shared by views: attachments, absolute URLs, pagination and error messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import IO

import polars as pl
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest

from linkage.engine.errors import InputError
from linkage.engine.io.writers import CONTENT_TYPES, TableFormat, write_table
from linkage.services.runs.pair_lists import LazyFrameRows

PAGE_SIZE = 25


def build_table_response(frame: pl.DataFrame, stem: str, file_format: TableFormat = "csv") -> FileResponse:
    content = BytesIO()
    write_table(frame, content, file_format)
    content.seek(0)
    return build_file_response(content, stem, file_format)


def build_file_response(content: IO[bytes], stem: str, file_format: TableFormat) -> FileResponse:
    name = f"{stem}.{file_format}"
    return FileResponse(content, as_attachment=True, filename=name, content_type=CONTENT_TYPES[file_format])


def build_text_response(content: str, name: str) -> FileResponse:
    content_type = "text/plain; charset=utf-8"
    return FileResponse(
        BytesIO(content.encode()), as_attachment=True, filename=name.replace("/", "-"), content_type=content_type
    )


def build_public_url(request: HttpRequest, path: str) -> str:
    """Return an absolute URL for other users. `PUBLIC_URL` wins, as the request's host may be localhost."""
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def get_page(request: HttpRequest, rows: QuerySet | pl.LazyFrame | range, size: int = PAGE_SIZE) -> Page:
    """Return the page named by the query parameter `page`. The rows of a frame are dictionaries."""
    paginator = Paginator(LazyFrameRows(rows) if isinstance(rows, pl.LazyFrame) else rows, size)
    return paginator.get_page(request.GET.get("page"))


def get_frame_page(request: HttpRequest, frame: pl.DataFrame, size: int = PAGE_SIZE) -> tuple[Page, pl.DataFrame]:
    """Return the requested page and its slice of `frame`."""
    page = get_page(request, range(len(frame)), size)
    return page, frame.slice((page.number - 1) * size, size)


@contextmanager
def report_input_errors(request: HttpRequest) -> Iterator[None]:
    """Suppress an `InputError` and add its text to the request's messages."""
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))
