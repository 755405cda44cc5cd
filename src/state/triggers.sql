

-- Three commands that need a step from us, and that would not load our library.

CREATE FUNCTION snowflake_internal.follow_ddl() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    AS $$
BEGIN
    -- A dump's declaration must not fail on the one that is here.  Its validator
    -- puts back whatever was pinned.
    IF tg_tag = 'CREATE FUNCTION' THEN
        IF strpos(current_query(), 'CREATE FUNCTION snowflake_pin.layout()') > 0
           AND to_regprocedure('snowflake_pin.layout()') IS NOT NULL THEN
            DROP FUNCTION snowflake_pin.layout();
        END IF;
        RETURN;
    END IF;

    -- Taking in our own state changes nothing.  But it starts the counter, which
    -- outlives the DROP EXTENSION of pg_restore --clean.  It also makes the commit
    -- declare the layout anew, as Citus copies no function from before its time.
    IF (CASE tg_tag WHEN 'DROP EXTENSION' THEN current_query() ~ 'DROP EXTENSION (IF EXISTS )?snowflake;'
        ELSE EXISTS (SELECT FROM pg_event_trigger_ddl_commands() WHERE object_identity = 'citus') END) THEN
        PERFORM snowflake_internal.restore_state(layout, reserved_until_ms, NULL)
        FROM snowflake_internal.dump_state() WHERE layout IS NOT NULL;
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.follow_ddl IS 'keeps the stored state through restores, and hands it to Citus';

CREATE EVENT TRIGGER snowflake_before_restore ON ddl_command_start WHEN TAG IN ('CREATE FUNCTION', 'DROP EXTENSION')
    EXECUTE FUNCTION snowflake_internal.follow_ddl();
COMMENT ON EVENT TRIGGER snowflake_before_restore IS 'keeps the snowflake layout and reservation through a restore';

CREATE EVENT TRIGGER snowflake_after_citus ON ddl_command_end WHEN TAG IN ('CREATE EXTENSION')
    EXECUTE FUNCTION snowflake_internal.follow_ddl();
COMMENT ON EVENT TRIGGER snowflake_after_citus IS 'hands the snowflake layout to Citus when that is installed';
