
-- What a declaration of the layout needs (declaration.c)

CREATE FUNCTION snowflake_internal.declaration_handler() RETURNS language_handler
    AS 'MODULE_PATHNAME', 'snowflake_declaration_handler' LANGUAGE C;
COMMENT ON FUNCTION snowflake_internal.declaration_handler IS 'runs snowflake_pin.layout()';

CREATE FUNCTION snowflake_internal.declaration_validator(oid) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_declaration_validator' LANGUAGE C STRICT;
COMMENT ON FUNCTION snowflake_internal.declaration_validator IS 'pins the layout of a new snowflake_pin.layout()';

CREATE TRUSTED LANGUAGE snowflake_pin
    HANDLER snowflake_internal.declaration_handler VALIDATOR snowflake_internal.declaration_validator;
COMMENT ON LANGUAGE snowflake_pin IS 'only for snowflake_pin.layout()';

-- Whoever restores a dump must be able to create the function.  That is the
-- role that installed the extension or, after a superuser, the database's owner.
-- A grant would outlive its role in pg_init_privs, and then break every dump.
DO $$
BEGIN
    EXECUTE pg_catalog.format('CREATE SCHEMA snowflake_pin AUTHORIZATION %I', VARIADIC ARRAY(
        SELECT CASE WHEN r.rolsuper THEN 'pg_database_owner' ELSE r.rolname END
        FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_roles r ON r.oid OPERATOR(pg_catalog.=) e.extowner
        WHERE e.extname OPERATOR(pg_catalog.=) 'snowflake'));
END
$$;
COMMENT ON SCHEMA snowflake_pin IS 'holds the pinned snowflake layout, so that it travels with the schema';
