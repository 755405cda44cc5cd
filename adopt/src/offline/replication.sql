
-- Tables that logical replication sends or receives.
--
-- A value that is sent as text fits a column of any width.  One that is sent in binary stops the
-- subscription unless both ends have the same type, and they cannot change at the same moment.  Only
-- the subscriber knows how it asked for the values, so only there is that a blocker.

CREATE FUNCTION snowflake_adopt.adopt_subscription_steps(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE sql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
    SELECT 'publication', NULL, quote_ident(pubname),
        format('On each subscriber, first set binary = false. Then widen %s there, before a new ID arrives.',
            string_agg(col, ', ' ORDER BY col COLLATE "C"))
    FROM unnest(columns) JOIN pg_class c ON c.oid = rel JOIN pg_namespace n ON n.oid = relnamespace
        JOIN pg_publication_tables ON (schemaname, tablename) = (nspname, relname)
    WHERE narrow GROUP BY pubname
    UNION
    SELECT 'blocker', NULL, quote_ident(subname), format('The subscription receives a narrow column in binary, and '
        'would stop. Until both ends are wide: ALTER SUBSCRIPTION %I SET (binary = false);', subname)
    FROM unnest(columns) JOIN pg_subscription_rel ON srrelid = rel JOIN pg_subscription s ON s.oid = srsubid
    WHERE narrow AND subbinary
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_subscription_steps IS 'what publications and subscriptions need first';

-- In PL/pgSQL, so that pglogical's tables need not exist.  They are read only in a superuser's schema,
-- where no other role can put a view in their place.
CREATE FUNCTION snowflake_adopt.adopt_pglogical_steps(columns snowflake_adopt.id_column[])
    RETURNS SETOF snowflake_adopt.adopt_step
    LANGUAGE plpgsql STABLE SET search_path = snowflake_adopt, snowflake_internal, pg_temp AS $$
DECLARE
    advice text := 'On each subscriber, first set sub_force_text_transfer in pglogical.subscription, and restart '
        'the subscription. Then widen %s there, before a new ID arrives.';
    widened text := string_agg(col, ', ' ORDER BY col COLLATE "C") FROM unnest(columns) WHERE narrow AND attinhcount = 0;
BEGIN
    IF NOT adopt_has_extension('pglogical') THEN
        RETURN;
    END IF;

    -- pglogical looks into its tables whenever a command drops something, and does so as the sender.
    RETURN QUERY
        SELECT DISTINCT 'blocker', NULL, relowner::regrole::text,
            format('pglogical would refuse the commands of this owner. Run: GRANT USAGE ON SCHEMA pglogical TO %s;',
                relowner::regrole)
        FROM unnest(columns) JOIN relation USING (rel), pg_extension
        WHERE (narrow OR needs_default) AND extname = 'pglogical'
            AND NOT has_schema_privilege(relowner, extnamespace, 'USAGE');

    IF 3 > (
        SELECT count(*) FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
            JOIN pg_roles r ON r.oid = nspowner JOIN pg_class c ON relnamespace = n.oid
        WHERE extname = 'pglogical' AND nspname = 'pglogical' AND rolsuper
            AND relname IN ('replication_set_table', 'subscription', 'local_sync_status')
            AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'))
    THEN
        RETURN QUERY
            SELECT 'publication', NULL, 'pglogical', format('The table may be replicated. ' || advice, widened)
            WHERE widened IS NOT NULL;
        RETURN;
    END IF;

    RETURN QUERY
        SELECT 'publication', NULL, 'pglogical', format(advice, string_agg(DISTINCT col, ', '))
        FROM unnest(columns) JOIN pglogical.replication_set_table ON set_reloid = rel WHERE narrow HAVING count(*) > 0
        UNION
        SELECT 'blocker', NULL, quote_ident(sub_name), format('The subscription of pglogical receives a narrow column '
            'in binary, and would stop. Run: UPDATE pglogical.subscription SET sub_force_text_transfer = true '
            'WHERE sub_name = %1$L; SELECT pglogical.alter_subscription_disable(%1$L, true); '
            'SELECT pglogical.alter_subscription_enable(%1$L, true);', sub_name)
        FROM unnest(columns) JOIN pg_class c ON c.oid = rel JOIN pg_namespace n ON n.oid = relnamespace
            JOIN pglogical.local_sync_status ON (sync_nspname, sync_relname) = (nspname, relname)
            JOIN pglogical.subscription ON sub_id = sync_subid
        WHERE narrow AND NOT sub_force_text_transfer;

    -- A subscription has no record of a table that it did not copy at first.
    IF NOT FOUND THEN
        RETURN QUERY
            SELECT 'publication', NULL, 'pglogical', format('Subscription %I may receive the table. ' || advice,
                sub_name, widened)
            FROM pglogical.subscription WHERE widened IS NOT NULL AND NOT sub_force_text_transfer;
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_adopt.adopt_pglogical_steps IS 'what pglogical needs first';
