
-- snowflake_adopt_online(): the method, and its types
--
-- Widening a column takes long only because of the rows.  So the rows go into a
-- widened copy beforehand, and snowflake_adopt's own plan runs on a table that
-- is empty for that moment.  The table keeps its OID and all that refers to it.
--
-- A job is a table of tasks.  Each step does a little of the first task, and
-- commits.  A table goes through these stages:
--
--   prepare       The work tables are made.
--   capture       A trigger starts to log the key of each row that changes.
--   copy, index   The copy is filled, and gets the table's indexes.
--   catch_up      The logged rows are copied again, until few are left.
--   start_mirror  Writers wait while the last are copied.
--   mirror        The trigger changes the copy in the writer's own transaction.
--
-- Then, once for the job:
--
--   wait          A snapshot from after start_mirror sees the same rows in the
--                 table and in its copy.  All older ones must end.
--   switch        The tables are emptied and altered, and take over the files of
--                 their copies.  Small tables that cannot be copied are rewritten.
--   analyze, validate
--   clean_up      The job table is dropped.
--
-- Until the switch commits, the application reads only the tables themselves.  If DDL
-- makes a copy useless, stage "discard" drops it, and its table begins again.
--
-- steps.sql has the procedure and its loop.

-- The next task is the one whose stage comes first here.  "mirror" comes late because
-- it has no work: such a task only waits for the switch.
CREATE TYPE snowflake_adopt.online_stage AS ENUM (
    'analyze', 'validate', 'discard', 'prepare', 'capture', 'copy', 'index', 'catch_up', 'start_mirror',
    'wait', 'switch', 'mirror', 'clean_up');
COMMENT ON TYPE snowflake_adopt.online_stage IS 'what a task of an online adoption does next';

-- The core's snowflake_check() finds the job tables by this type's schema and name.
CREATE TYPE snowflake_adopt.online_task AS (
    id uuid,
    pid integer,                -- of the call that runs the job
    stage snowflake_adopt.online_stage,
    rel regclass,
    constraint_name name,       -- to validate
    widen_only boolean,         -- of the switch

    -- For a table that is copied:
    suffix oid,                 -- ends the work tables' names; rel's OID, unless restored from a dump
    widened name[],             -- the columns that get a wider type
    indexes oid[],
    key_index oid,              -- the one whose columns identify a row
    version bigint,             -- what the trigger expects of online_version
    signature text,             -- see online_signature
    pages bigint,
    pages_done bigint,
    rows_done bigint,
    indexes_done integer,
    time_spent interval,
    applied pg_snapshot,        -- the log's entries that this snapshot sees are in the copy
    short_backlog bigint        -- how many logged keys may be left when writers must wait
);
COMMENT ON TYPE snowflake_adopt.online_task IS 'a row of the job table of an online adoption';

CREATE TYPE snowflake_adopt.online_call AS (
    tbl regclass,
    col name,
    machine_id integer,
    also text[],
    widen_only boolean,
    path text,                  -- the caller's search_path
    job regclass,
    done boolean,
    needs_plan boolean,
    horizon xid8,               -- these three are online_wait's
    old_transactions text[],
    is_second_list boolean,
    is_waiting boolean,         -- the last try for locks failed; the next four are online_try_locks's too
    busy snowflake_adopt.adopt_lock,
    holders text,
    patience interval,
    waiting_since timestamptz,
    may_drop boolean,           -- this step holds locks with which it can drop a work table
    abandons boolean,
    failure text,               -- the error that made the call abandon its job, if any
    activity text,              -- what was last reported
    noticed_at timestamptz      -- when the caller was last told
);
COMMENT ON TYPE snowflake_adopt.online_call IS 'what a call of snowflake_adopt_online keeps between its transactions';
