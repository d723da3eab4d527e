from tests.support.taxonomy import new_agent, new_taxonomy, operator, web  # noqa: F401
