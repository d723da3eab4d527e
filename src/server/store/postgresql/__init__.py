"""The store in PostgreSQL. It is imported only when a setting names one."""

from importlib.util import find_spec

from ....shared.errors import InvalidRequest

if not find_spec("psycopg"):
    raise InvalidRequest("PostgreSQL needs an extra: in the checkout, pip install '.[postgresql]'")
