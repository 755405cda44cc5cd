-- This server stands in for a foreign one.  All of this goes with the scratch schema.
CREATE EXTENSION postgres_fdw;

SELECT current_schema AS schema, current_database() AS db, current_setting('port') AS port,
       split_part(current_setting('unix_socket_directories'), ',', 1) AS host \gset
CREATE SERVER :"schema" FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname :'db');
CREATE USER MAPPING FOR CURRENT_USER SERVER :"schema";

CREATE FOREIGN TABLE with_column_remote (id bigint, age int, created_at timestamptz)
    SERVER :"schema" OPTIONS (table_name 'with_column');
CREATE FOREIGN TABLE with_key_remote (id bigint, age int) SERVER :"schema" OPTIONS (table_name 'with_key');
CREATE VIEW with_view_remote AS SELECT *, snowflake_timestamp(id) AS created_at FROM with_key_remote;
