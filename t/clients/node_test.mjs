// IDs that reach node inside JSON must find their own rows again.

import assert from 'node:assert/strict';
import pg from 'pg';

const db = new pg.Client({ database: 'postgres' });

// How many of 1,000 rows are found by the ID that json_agg() gave for them.
async function rowsFoundAgain(type) {
  await db.query(`
    DROP TABLE IF EXISTS t;
    CREATE TABLE t (id ${type} PRIMARY KEY DEFAULT snowflake_id(), n int);
    INSERT INTO t (n) SELECT generate_series(1, 1000)`);

  const { rows: [{ all }] } = await db.query('SELECT json_agg(t) AS all FROM t');
  const { rowCount } = await db.query(
    'SELECT FROM t JOIN unnest($1::bigint[], $2::int[]) AS sent (id, n) USING (id, n)',
    [all.map((row) => row.id), all.map((row) => row.n)]);
  return rowCount;
}

await db.connect();

assert.ok(await rowsFoundAgain('bigint') < 1000, 'a bigint is rounded');
assert.equal(await rowsFoundAgain('snowflake'), 1000);

const { rows: [{ id }] } = await db.query('INSERT INTO t (n) VALUES (0) RETURNING id');
assert.equal(typeof id, 'string');
assert.deepEqual((await db.query('SELECT n FROM t WHERE id = $1', [id])).rows, [{ n: 0 }]);

await db.query("DROP TABLE t; SELECT snowflake_reset(); SELECT snowflake_pin('javascript')");
assert.equal(await rowsFoundAgain('bigint'), 1000);

await db.end();
