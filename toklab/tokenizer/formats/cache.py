from toklab.core.cache import WORTH_CACHING as WORTH_CACHING
from toklab.core.cache import cached as cached
