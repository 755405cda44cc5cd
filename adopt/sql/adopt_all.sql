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
SELECT kind FROM (TABLE elsewhere.dry EXCEPT TABLE elsewhere.wet) d WHERE kind <> 'first_id';
SELECT kind, object FROM elsewhere.wet WHERE kind IN ('widen', 'default', 'view');
SELECT * FROM elsewhere.wet WHERE kind IN ('rewrite', 'skipped');

WITH a AS (INSERT INTO author DEFAULT VALUES RETURNING id) INSERT INTO book (author) TABLE a RETURNING copy_number;
SELECT snowflake_machine(id), snowflake_machine(author) FROM shelf;

-- Keys that get IDs already keep their machine id.
SELECT kind, object FROM snowflake_adopt_all('adopt');

DROP SCHEMA adopt, elsewhere CASCADE;
SELECT snowflake_reset();
