-- A run's store. Every table has a `key`, which names a row, and a `seq`, which orders the writes.
-- In JSON a file is its `blob`: the SHA-256 under which its content is in the folder `files`.

-- The run's record, by name: format, settings, config, plugins, status, and each seed's first and final library.
CREATE TABLE facts (key TEXT PRIMARY KEY, seq BIGINT, value JSON);

CREATE TABLE tasks (
    key TEXT PRIMARY KEY, seq BIGINT,
    split TEXT, id TEXT, category TEXT, prompt TEXT, reference TEXT, value JSON
);

-- The journal: every model call, run of code and verdict, under its place and request.
CREATE TABLE effects (
    key TEXT PRIMARY KEY, seq BIGINT,
    kind TEXT, place TEXT, request JSON, response JSON, seconds DOUBLE
);

CREATE TABLE attempts (key TEXT PRIMARY KEY, seq BIGINT, task TEXT, answer TEXT, error TEXT, value JSON);

-- Each use of an attempt. A NULL score is unscored, with the cause as the critique.
CREATE TABLE results (
    key TEXT PRIMARY KEY, seq BIGINT,
    seed BIGINT, round INTEGER, stage TEXT, library TEXT, task TEXT, attempt TEXT, score DOUBLE, critique TEXT
);

-- A closed round, with its proposals and the notes as it left them. Libraries are rebuilt from these.
CREATE TABLE rounds (key TEXT PRIMARY KEY, seq BIGINT, seed BIGINT, round INTEGER, value JSON, notes JSON);

CREATE VIEW calls AS
SELECT
    key, place, request ->> 'role' AS role, request -> '$.request.messages' AS messages,
    response ->> 'text' AS reply, response ->> 'finish' AS finish,
    (response ->> '$.usage.input_tokens')::BIGINT AS input_tokens,
    (response ->> '$.usage.output_tokens')::BIGINT AS output_tokens,
    (response ->> '$.usage.usd')::DOUBLE AS usd, seconds, seq
FROM effects WHERE kind = 'model';

CREATE VIEW scores AS
SELECT
    seed, round, stage, split, id, category, prompt, reference, answer, error, score, critique,
    library, results.task, attempt, results.seq
FROM results JOIN tasks ON tasks.key = results.task JOIN attempts ON attempts.key = results.attempt;

CREATE VIEW proposals AS
SELECT
    seed, round, (proposal ->> 'library') IS NOT NULL AS accepted,
    proposal ->> '$.bundle.edits[*].name' AS assets, proposal ->> '$.bundle.rationale' AS rationale,
    proposal ->> '$.decisions[#-1].gate' AS gate, proposal ->> '$.decisions[#-1].reason' AS reason,
    proposal ->> 'parent' AS parent, proposal ->> 'library' AS library
FROM (SELECT seed, round, unnest(value -> '$.proposals[*]') AS proposal FROM rounds);

CREATE VIEW measures AS
SELECT seed, round, entry.key AS name, entry.value AS value
FROM (SELECT seed, round, unnest(map_entries((value -> 'measures')::MAP(TEXT, DOUBLE))) AS entry FROM rounds);
