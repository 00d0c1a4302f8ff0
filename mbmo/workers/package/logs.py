"""A trial's log records go to the driver, where the program's own filters, formatters and handlers decide."""

import contextlib
import json
import logging
from collections.abc import Callable
from weakref import WeakSet

# By name: a logger's level, the lowest level of its handlers if it has any, and whether it propagates.
Loggers = dict[str, tuple[int, int | None, bool]]

outlets: list[Callable[[str], None]] = []  # a worker's way to the driver
_sent: WeakSet[logging.LogRecord] = WeakSet()


def describe() -> Loggers:
    """Describe the loggers that the driver's program has set up."""
    loggers = {}
    for name, logger in [("", logging.root), *logging.root.manager.loggerDict.items()]:
        if isinstance(logger, logging.Logger):
            levels = [
                handler.level for handler in logger.handlers if type(handler) is not logging.NullHandler
            ]
            if logger.level or levels or not logger.propagate:
                loggers[name] = logger.level, min(levels, default=None), logger.propagate
    return loggers


def mirror(loggers: Loggers) -> None:
    """In a worker, forward records wherever the driver has a handler."""
    for name, (level, threshold, propagate) in loggers.items():
        logger = logging.getLogger(name)
        logger.setLevel(level)
        logger.propagate = propagate
        # An import here may have added handlers that the driver has too, or that the program has removed.
        logger.handlers = [handler for handler in logger.handlers if type(handler) is logging.NullHandler]
        if threshold is not None:
            logger.addHandler(_Forwarder(threshold))


def handle(text: str) -> None:
    """In the driver, treat a forwarded record as if it had been logged there."""
    with contextlib.suppress(ValueError):  # two forks have sent very long records at once
        record = logging.makeLogRecord(json.loads(text))
        logging.getLogger(record.name).handle(record)


class _Forwarder(logging.Handler):
    """Sends records to the driver. Like a `QueueHandler`, it merges arguments and traceback into the message."""

    def emit(self, record: logging.LogRecord) -> None:
        if record in _sent:  # the driver takes it to the handlers of all the ancestors
            return
        _sent.add(record)
        try:
            merged = dict.fromkeys(["args", "exc_info", "exc_text", "stack_info"]) | {
                "msg": self.format(record)
            }
            for outlet in outlets:
                outlet(json.dumps(vars(record) | merged, default=str, skipkeys=True))
        except OSError:  # the run has ended
            pass
        except Exception:
            self.handleError(record)
