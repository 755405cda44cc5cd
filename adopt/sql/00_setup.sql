-- Helpers for the other files, which otherwise do not depend on each other.

-- An expression's value, or its SQLSTATE and detail.  Each error needs a hint.
CREATE FUNCTION outcome(expression text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
    detail text;
    hint text;
BEGIN
    EXECUTE format('SELECT (%s)::text', expression) INTO result;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN concat_ws(' ', SQLSTATE, coalesce(nullif(detail, ''), SQLERRM),
                     CASE hint WHEN '' THEN 'NO HINT' END);
END
$$;
