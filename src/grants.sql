

-- Dumps, COPY and the view must work whatever the default privileges are.
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA snowflake_internal TO PUBLIC;


-- The sequences (state/store.c).  They come last, as new IDs wait from here on.
--
-- A monitor works out how full a sequence is from its bounds and increment.
-- With is_called false, pg_sequences shows no last value, so a script that
-- moves every sequence on from there passes ours by.

ALTER SEQUENCE snowflake_internal.reserved_until INCREMENT 1 NO MAXVALUE;
ALTER SEQUENCE snowflake_internal.pinned_layout INCREMENT 1 NO MAXVALUE;

SELECT pg_catalog.setval('snowflake_internal.reserved_until', last_value, false) FROM snowflake_internal.reserved_until;
SELECT pg_catalog.setval('snowflake_internal.pinned_layout', last_value, false) FROM snowflake_internal.pinned_layout;

-- This changes nothing, but it makes the commit declare a layout that 1.0 has
-- pinned.  Now would be too early, as Citus updates its workers after us.
SELECT @extschema@.snowflake_advance(0::bigint) FROM snowflake_internal.dump_state() WHERE layout IS NOT NULL;
