-- snowflake_adopt_all()
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
SELECT snowflake_reset();
CREATE SCHEMA adopt;
CREATE SCHEMA elsewhere;
SET search_path = adopt, public;

SELECT outcome($$ SELECT count(*) FROM snowflake_adopt_all(NULL, 1) $$);
SELECT outcome($$ SELECT count(*) FROM snowflake_adopt_all(0, 1) $$);
SELECT count(*), (SELECT pinned FROM snowflake_status) FROM snowflake_adopt_all('adopt', 1);

-- A key is in the primary key, is referenced, or is in a table without one.
CREATE SEQUENCE loose;
CREATE TABLE author (id serial PRIMARY KEY);
CREATE TABLE book (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, author integer REFERENCES author,
    copy_number serial UNIQUE, edition serial UNIQUE);
CREATE TABLE loan (id smallint DEFAULT nextval('loose'), book integer REFERENCES book,
    edition integer REFERENCES book (edition), author integer);
CREATE TABLE country (code integer PRIMARY KEY);
CREATE TABLE label (code text DEFAULT 'L' || nextval('loose') PRIMARY KEY);
CREATE TABLE elsewhere.review (id serial PRIMARY KEY, book integer REFERENCES book);
CREATE VIEW shelf AS SELECT book.id, author FROM book;

-- One blocker stops it all.
CREATE RULE keep AS ON DELETE TO author WHERE old.id = 1 DO INSTEAD NOTHING;
SELECT outcome($$ SELECT count(*) FROM snowflake_adopt_all('adopt', 1) $$);
DROP RULE keep ON author;

CREATE TABLE elsewhere.dry AS SELECT * FROM snowflake_adopt_all('adopt', 1, '{loan.author}', dry_run => true);
CREATE TABLE elsewhere.wet AS SELECT * FROM snowflake_adopt_all('adopt', 1, '{loan.author}');
SELECT kind FROM (TABLE elsewhere.dry EXCEPT TABLE elsewhere.wet) d WHERE kind NOT IN ('first_id', 'javascript', 'online');
SELECT kind, object FROM elsewhere.wet WHERE kind IN ('widen', 'default', 'view');
SELECT * FROM elsewhere.wet WHERE kind IN ('rewrite', 'skipped');

WITH a AS (INSERT INTO author DEFAULT VALUES RETURNING id) INSERT INTO book (author) TABLE a RETURNING copy_number;
SELECT snowflake_machine(id), snowflake_machine(author) FROM shelf;

-- Keys that get IDs already keep their machine id.
SELECT kind, object FROM snowflake_adopt_all('adopt');

-- References without foreign keys, and "skip"
CREATE SCHEMA loose;
SET search_path = loose, public;
CREATE TABLE users (id serial PRIMARY KEY, "managerId" smallint, age integer);
CREATE TABLE statuses (id serial PRIMARY KEY);
CREATE TABLE tokens (id uuid PRIMARY KEY, userid integer, id_client integer, valid smallint);
CREATE SEQUENCE ticket_numbers;
CREATE TABLE tickets (ticket_id integer PRIMARY KEY DEFAULT nextval('ticket_numbers'::text), task integer, tasks integer,
    effectiveid integer, prepaid integer, status integer, version integer);
CREATE TABLE versions (id bigserial PRIMARY KEY);
CREATE TABLE status_notes (status integer PRIMARY KEY REFERENCES statuses);
CREATE TABLE tasks (id serial PRIMARY KEY, author_id integer, status_id integer REFERENCES statuses,
    watcher_ids integer[] CHECK (cardinality(watcher_ids) < 9), voters smallint[] DEFAULT '{}', scores integer[], vendor_id integer);
CREATE INDEX ON tasks USING gin (watcher_ids);
CREATE VIEW watchers AS SELECT unnest(watcher_ids) AS id FROM tasks;
INSERT INTO tasks (watcher_ids, voters) VALUES ('{1, NULL}', '{{2}, {3}}');

SELECT outcome($$ SELECT count(*) FROM snowflake_adopt_all('loose', 1, skip => NULL) $$);
SELECT outcome($$ SELECT count(*) FROM snowflake_adopt_all('loose', 1, skip => '{tasks.nothing}') $$);
SELECT outcome($$ SELECT count(*) FROM snowflake_adopt_all('loose', 1, skip => '{tasks.status_id}') $$);
SELECT outcome($$ SELECT count(*) FROM snowflake_adopt_all('loose', 1, also => '{tokens.id}') $$);
SELECT outcome($$ SELECT count(*) FROM snowflake_adopt('tasks', 'voters', 1) $$);
CREATE INDEX first_voter ON tasks ((voters[1]::integer));
SELECT outcome($$ SELECT count(*) FROM snowflake_adopt_all('loose', 1, also => '{tasks.voters}') $$);
DROP INDEX first_voter;

-- The check knows the same references.
SELECT count(*) > 0 FROM snowflake_adopt('users', 'id', 1);
SELECT object FROM snowflake_check() WHERE kind = 'similar';
SELECT kind, object FROM snowflake_adopt_all('loose', 1, also => '{tasks.voters}',
    skip => ARRAY['statuses.id', ' Tasks . VENDOR_ID ', 'tokens.id'])
WHERE kind IN ('sequence', 'guess', 'remains', 'skipped', 'similar', 'widen', 'default');
SELECT object FROM snowflake_check() WHERE kind IN ('similar', 'narrow');
SELECT watcher_ids, voters FROM tasks;
WITH u AS (INSERT INTO users DEFAULT VALUES RETURNING id)
    INSERT INTO tasks (author_id, watcher_ids, voters) SELECT id, ARRAY[id], ARRAY[id] FROM u;
SELECT count(*) FROM watchers JOIN users USING (id);
INSERT INTO statuses DEFAULT VALUES RETURNING id;

DROP SCHEMA adopt, elsewhere, loose CASCADE;
SELECT snowflake_reset();
