"""The offline page that shows a system's errors. Its code loads the fact reader, so import it only to write one."""

from radbench.core.outputs import Kind, starts_like

ERROR_PAGE = Kind("an error page", (".html", ".htm"), starts_like(rb"<!doctype html>.*<title>radbench: "))
