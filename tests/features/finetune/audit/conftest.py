from tests.conversations.fixtures import small, smol, template, upstream  # noqa: F401
