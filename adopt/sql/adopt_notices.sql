-- What snowflake_adopt() asks a person to look at
\pset format unaligned
\pset tuples_only on
SET client_min_messages = error;
SELECT snowflake_reset();
CREATE SCHEMA adopt;
SET search_path = adopt, public;

CREATE TABLE categories (id serial PRIMARY KEY, code integer);
CREATE TABLE product (category_id integer REFERENCES categories);

-- Other users of the old sequence
CREATE TABLE tag (id integer DEFAULT nextval('categories_id_seq'));
CREATE VIEW last_key AS SELECT last_value FROM categories_id_seq;
CREATE FUNCTION draw() RETURNS bigint LANGUAGE sql AS $$ SELECT nextval('categories_id_seq') $$;
CREATE FUNCTION draw_atomic() RETURNS bigint RETURN nextval('categories_id_seq');
SELECT object, detail FROM snowflake_adopt('categories', 'id', 1, dry_run => true) WHERE kind = 'sequence';

-- One sequence for several keys
CREATE TABLE brand (id integer PRIMARY KEY DEFAULT nextval('categories_id_seq'));
SELECT detail FROM snowflake_adopt_all('adopt', 1, dry_run => true) WHERE (kind, object) = ('sequence', 'adopt.categories_id_seq');
DROP TABLE brand;

-- Names of references; none in "unlike" should be listed.
CREATE DOMAIN small AS integer;
CREATE TABLE alike (category_id integer, "parentCategoryId" smallint, categories_id small,
    categoryid integer, author_id integer, editor_ids integer[], user_id integer);
CREATE TABLE users (id serial PRIMARY KEY);
CREATE TABLE unlike (id integer, category_id bigint, paid integer, grid integer[], category_count integer,
    old_category_id text, barcode integer);
SELECT object, detail FROM snowflake_adopt('categories', 'id', 1, '{alike.category_id}', true) WHERE kind = 'similar';

-- Functions; none named ok_* should be listed.
CREATE FUNCTION by_argument(integer) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM Categories WHERE id = $1';
CREATE FUNCTION by_array(smallint[]) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM product WHERE category_id = ANY ($1)';
CREATE FUNCTION by_result() RETURNS integer LANGUAGE sql AS 'SELECT max(id) FROM categories';
CREATE FUNCTION by_output(OUT a integer, OUT b text) LANGUAGE sql AS 'SELECT id, ''x'' FROM categories';
CREATE FUNCTION by_standard_body(n integer) RETURNS bigint RETURN (SELECT count(*) + n FROM categories);
CREATE PROCEDURE by_variable() LANGUAGE plpgsql AS 'DECLARE n int; BEGIN SELECT id INTO n FROM categories; END';
CREATE FUNCTION ok_wide(bigint) RETURNS bigint LANGUAGE sql AS 'SELECT id FROM categories WHERE id = $1';
CREATE FUNCTION ok_other(integer) RETURNS integer LANGUAGE sql AS 'SELECT $1 AS categories_seen';
CREATE FUNCTION ok_comment(integer) RETURNS integer LANGUAGE sql AS 'SELECT /* categories */ $1 -- product';
SELECT object, detail FROM snowflake_adopt('categories', 'id', 1, dry_run => true) WHERE kind = 'function';

-- Indexes of partitions
CREATE TABLE stock (category integer REFERENCES categories, shop integer, UNIQUE (category, shop))
    PARTITION BY LIST (shop);
CREATE TABLE stock_1 PARTITION OF stock DEFAULT;
CREATE INDEX by_predicate ON stock (shop) WHERE category > 0;
CREATE INDEX ok_unrelated ON stock (shop);
SELECT object, detail FROM snowflake_adopt('categories', 'id', 1, dry_run => true) WHERE kind = 'index';

-- A generator in a trigger, and a publication
CREATE FUNCTION set_key() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := draw(); RETURN NEW; END';
CREATE TRIGGER set_key BEFORE INSERT ON categories FOR EACH ROW EXECUTE FUNCTION set_key();
CREATE TRIGGER too_late AFTER INSERT ON categories FOR EACH ROW EXECUTE FUNCTION set_key();
CREATE PUBLICATION adopt_publication FOR TABLE product, tag;
SELECT * FROM snowflake_adopt('categories', 'id', 1) WHERE kind IN ('trigger', 'publication') OR object IN ('adopt.set_key()', 'plpgsql_check');

-- The old sequence still serves the others.
INSERT INTO tag DEFAULT VALUES RETURNING id;

DROP PUBLICATION adopt_publication;
DROP SCHEMA adopt CASCADE;
SELECT snowflake_reset();
