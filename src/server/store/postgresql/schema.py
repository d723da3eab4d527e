"""One shard's tables. Names are bytes, so that no encoding or collation affects their order."""

from ..database import FORMAT_VERSION, check_format
from .link import Address, Link

FENCED = "EP001"

# `hold` locks the fence until its transaction ends. The fence is the key, so that lock holds up a
# new owner, who changes it, and not a renewal, which does not.
_TABLES = f"""
CREATE TABLE epigraph (format integer NOT NULL);
INSERT INTO epigraph VALUES ({FORMAT_VERSION});
CREATE TABLE lease (fence bigint PRIMARY KEY, renewals bigint NOT NULL, holder text);
INSERT INTO lease VALUES (0, 0, NULL);
CREATE TABLE log (
    position bigint NOT NULL UNIQUE, graph bytea, version bigint,
    head bytea NOT NULL, body bytea NOT NULL, PRIMARY KEY (graph, version)
);
CREATE TABLE marks (key bytea, graph bytea, value bytea NOT NULL, PRIMARY KEY (key, graph));
CREATE TABLE snapshots (
    graph bytea, part integer, checksum bigint NOT NULL, body bytea NOT NULL,
    PRIMARY KEY (graph, part)
);
CREATE TABLE unfinished_purges (graph bytea PRIMARY KEY);
-- The planner's samples would be copies that a purge misses.
ALTER TABLE log ALTER body SET STATISTICS 0;
ALTER TABLE snapshots ALTER body SET STATISTICS 0;
CREATE FUNCTION hold(own bigint) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    PERFORM FROM lease WHERE fence = own FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE 'another daemon has taken the lease' USING ERRCODE = '{FENCED}';
    END IF;
END $$;
"""


def exists(link: Link, address: Address) -> bool:
    query = "SELECT true FROM pg_tables WHERE schemaname = %s AND tablename = 'epigraph'"
    if not link.value(query, address.schema):
        return False
    check_format(link.value("SELECT format FROM epigraph"), address)
    return True


def ensure(link: Link, address: Address) -> None:
    if exists(link, address):
        return
    with link.db.transaction():
        link.rows("SELECT pg_advisory_xact_lock(hashtext(%s))", [address.schema])
        # Not IF NOT EXISTS, which needs the right to create schemas even if this one is there.
        if not link.value("SELECT true FROM pg_namespace WHERE nspname = %s", address.schema):
            link.db.execute(f'CREATE SCHEMA "{address.schema}"')
        if not exists(link, address):
            link.db.execute(_TABLES)
