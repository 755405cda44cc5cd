-- Only snowflake_pin() declares a layout, and never the default one.
CREATE TEMP VIEW declared AS
SELECT (SELECT prosrc FROM pg_proc WHERE pronamespace = 'snowflake_pin'::regnamespace) AS declared, pinned, problem
FROM snowflake_status;

SELECT snowflake_reset(), snowflake_pin('default');
TABLE declared;
SELECT snowflake_reset(), snowflake_pin('twitter');
TABLE declared;
SELECT snowflake_reset();
TABLE declared;

-- A first ID declares nothing, and needs no transaction ID.
SET snowflake.epoch = '2020-01-01';
SELECT snowflake_nextval(1) > 0 AS generated, pg_current_xact_id_if_assigned();
RESET snowflake.epoch;
TABLE declared;
SELECT snowflake_advance(1);
SELECT declared FROM declared;
SELECT snowflake_pin(snowflake_current_layout());
TABLE declared;

-- A rollback undoes the declaration, but not the pin.
SELECT snowflake_reset();
BEGIN;
SELECT snowflake_pin('twitter');
ROLLBACK;
TABLE declared;

-- A declaration cannot say anything else, and its language is for nothing else.
\set VERBOSITY terse
CREATE FUNCTION snowflake_pin.layout() RETURNS text LANGUAGE snowflake_pin AS 'discord';
TABLE declared;
CREATE FUNCTION snowflake_pin.layout() RETURNS text LANGUAGE snowflake_pin AS 'twitter';
CREATE OR REPLACE FUNCTION snowflake_pin.layout() RETURNS text LANGUAGE snowflake_pin AS 'sonyflake';
CREATE FUNCTION other() RETURNS text LANGUAGE snowflake_pin AS 'twitter';

-- A function of that name in another language is never called, and does not count.
CREATE OR REPLACE FUNCTION snowflake_pin.layout() RETURNS text LANGUAGE plpgsql AS 'BEGIN RAISE ''called''; END';
SELECT problem ~ 'not declared' AS is_missing FROM snowflake_status;
SELECT snowflake_pin('twitter');
TABLE declared;

-- A dump of version 1.1 declares the default layout too, and perhaps a bound.
SELECT snowflake_reset();
CREATE FUNCTION snowflake_pin.layout() RETURNS text LANGUAGE snowflake_pin STABLE
    AS 'epoch=1672531200000 machine_bits=10 sequence_bits=12 first_dated_id=1000';
SELECT pinned, snowflake_lower_bound('-infinity') FROM snowflake_status;
SELECT snowflake_pin('default');
TABLE declared;
