-- The shapes that real applications brought.  The TAP tests from 040 on run those applications.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
SET snowflake.machine_id = 1;
SELECT snowflake_reset();
CREATE SCHEMA app;
SET search_path = app, public;

CREATE TEMP VIEW narrow AS
    SELECT string_agg(table_name || '.' || column_name, ' ' ORDER BY table_name, column_name)
    FROM information_schema.columns WHERE table_schema = 'app' AND udt_name IN ('int2', 'int4');
CREATE TEMP VIEW findings AS SELECT kind, object FROM snowflake_check() WHERE object LIKE 'app.%';

-- As in Redmine: no foreign keys.  References are named after a role, point into
-- their own table or into any table, or lie in a table with no key.
CREATE TABLE people (id serial PRIMARY KEY, status integer);
CREATE TABLE tasks (id serial PRIMARY KEY, author_id integer NOT NULL DEFAULT 0, assigned_to_id integer,
    parent_id integer, root_id integer, lft integer, lock_version integer);
CREATE TABLE links (id serial PRIMARY KEY, task_from_id integer, task_to_id integer, delay integer);
CREATE TABLE notes (id serial PRIMARY KEY, noted_type text, noted_id integer);
CREATE TABLE people_tasks (person_id integer, task_id integer);
CREATE TABLE rights (id serial PRIMARY KEY, inherited_from integer);
INSERT INTO tasks (root_id) VALUES (1);

-- Widening alone leaves the keys small, so a process that takes them for integers goes on.
SELECT count(*) > 0 FROM snowflake_adopt_all('app', also => '{rights.inherited_from}', widen_only => true);
TABLE narrow;
INSERT INTO tasks (parent_id) VALUES (1) RETURNING id, author_id;

-- The switch then rewrites nothing, and each reference takes an ID.
CREATE TEMP TABLE files AS
    SELECT oid AS rel, relfilenode FROM pg_class WHERE relnamespace = 'app'::regnamespace AND relkind <> 'S';
SELECT count(*) > 0 FROM snowflake_adopt_all('app');
SELECT rel::regclass FROM files WHERE relfilenode <> pg_relation_filenode(rel);
INSERT INTO people DEFAULT VALUES RETURNING id AS person \gset
INSERT INTO tasks (author_id, assigned_to_id) VALUES (:person, :person) RETURNING id AS task \gset
INSERT INTO tasks (parent_id, root_id) VALUES (:task, :task) RETURNING snowflake_machine(root_id);
INSERT INTO links (task_from_id, task_to_id) VALUES (1, :task) RETURNING snowflake_machine(task_to_id);
INSERT INTO notes (noted_type, noted_id) VALUES ('Task', :task) RETURNING snowflake_machine(noted_id);
INSERT INTO people_tasks VALUES (:person, :task) RETURNING snowflake_machine(person_id);
INSERT INTO rights DEFAULT VALUES;
INSERT INTO rights (inherited_from) SELECT id FROM rights RETURNING snowflake_machine(inherited_from);
TABLE findings;
DROP TABLE people, tasks, links, notes, people_tasks, rights;

-- As in DAViCal: one sequence fills several keys, and the rule of a view calls the sequences itself.
CREATE SEQUENCE item_seq;
CREATE TABLE account (account_no serial PRIMARY KEY, name text);
CREATE TABLE profile (profile_id bigint PRIMARY KEY DEFAULT nextval('item_seq'), account_no bigint REFERENCES account);
CREATE TABLE item (account_no integer REFERENCES account, path text, item_id bigint UNIQUE DEFAULT nextval('item_seq'),
    PRIMARY KEY (account_no, path));
CREATE TABLE event (account_no integer, path text, item_id bigint REFERENCES item (item_id),
    FOREIGN KEY (account_no, path) REFERENCES item MATCH FULL DEFERRABLE);
CREATE VIEW member AS SELECT * FROM account JOIN profile USING (account_no);
CREATE RULE add AS ON INSERT TO member DO INSTEAD (
    INSERT INTO account VALUES (coalesce(new.account_no, nextval('account_account_no_seq')), new.name);
    INSERT INTO profile (account_no) VALUES (coalesce(new.account_no, currval('account_account_no_seq'))));

SELECT count(*) > 0 FROM snowflake_adopt_all('app', skip => '{item.item_id}');
TABLE narrow;

-- The rule still works, and currval() still gives the key that was skipped.
INSERT INTO member (name) VALUES ('user1');
SELECT account_no, snowflake_machine(profile_id) FROM member;
INSERT INTO account (name) VALUES ('user2') RETURNING account_no AS account \gset
INSERT INTO item VALUES (:account, 'path1');
INSERT INTO event VALUES (:account, 'path1', currval('item_seq')) RETURNING snowflake_machine(account_no), item_id;
TABLE findings;
DROP TABLE account, profile, item, event CASCADE;

-- As in Gitea: all is bigint already, some names are reserved words, and a counter's
-- key is given by the application.  Its pages read keys as JavaScript does.
SELECT snowflake_reset();
CREATE TABLE "user" (id bigserial PRIMARY KEY, type integer);
CREATE TABLE card (id bigserial PRIMARY KEY, poster_id bigint, "index" bigint);
CREATE TABLE card_index (group_id bigint PRIMARY KEY, max_index bigint);

SELECT FROM snowflake_pin('javascript');
SELECT count(*) > 0 FROM snowflake_adopt_all('app');
TABLE narrow;
SELECT table_name, column_name FROM information_schema.columns
WHERE table_schema = 'app' AND column_default IS NOT NULL ORDER BY 1;
INSERT INTO "user" DEFAULT VALUES RETURNING snowflake_machine(id), id < 2 ^ 53;
TABLE findings;

DROP SCHEMA app CASCADE;
SELECT snowflake_reset();
