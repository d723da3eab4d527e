-- The tables of a PostgreSQL schema of format 1.
CREATE TABLE epigraph (format integer NOT NULL);
INSERT INTO epigraph VALUES (1);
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
        RAISE 'another daemon has taken the lease' USING ERRCODE = 'EP001';
    END IF;
END $$;
