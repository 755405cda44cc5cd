-- Leaves a job before the step whose report matches :stop_at.  Row 1 has a value of 1 MB.
CREATE TABLE pages (id serial PRIMARY KEY, views int DEFAULT 0, body text);
INSERT INTO pages (body) SELECT string_agg(md5(n::text), '') FROM generate_series(1, 32768) AS n;
INSERT INTO pages (views) SELECT 0 FROM generate_series(1, :rows);
VACUUM ANALYZE pages;

\if :{?stop_at}
CREATE FUNCTION run_job(stop_at text) RETURNS snowflake_adopt.online_call LANGUAGE plpgsql AS $$
DECLARE
    job snowflake_adopt.online_call;
BEGIN
    SELECT 'pages', 'id', 20, '{}', false, current_setting('search_path')
    INTO job.tbl, job.col, job.machine_id, job.also, job.widen_only, job.path;
    WHILE job.activity IS NULL OR job.activity !~ stop_at LOOP
        job := snowflake_adopt.online_step(job);
    END LOOP;
    RETURN job;
END
$$;
SELECT FROM run_job(:'stop_at');
DROP FUNCTION run_job;
\endif
