"""The way to transformers, which is slow to import and so is imported only on use."""

import logging
from typing import Any


def transformers() -> Any:
    """The package, without its advice to install PyTorch, which toklab never needs."""

    def relevant(record: logging.LogRecord) -> bool:
        return "PyTorch was not found" not in record.getMessage()

    logger = logging.getLogger("transformers")
    logger.addFilter(relevant)
    try:
        import transformers
    finally:
        logger.removeFilter(relevant)
    return transformers
