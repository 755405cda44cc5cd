-- Under each layout, every machine id lands in its own bits.  The expected
-- values come from plain arithmetic, not from the extension's decoders.
CREATE FUNCTION generate_under(epoch bigint, machine_bits int, sequence_bits int,
    OUT pinned text, OUT ids bigint, OUT machine_ok bool, OUT time_ok bool, OUT below_2_53 bool)
LANGUAGE plpgsql SET debug_discard_caches = 0 AS $$
BEGIN
    PERFORM snowflake_reset(),
            set_config('snowflake.epoch', epoch::text, true),
            set_config('snowflake.machine_bits', machine_bits::text, true),
            set_config('snowflake.sequence_bits', sequence_bits::text, true);

    SELECT count(DISTINCT id),
           bool_and(div(id, 2 ^ sequence_bits::numeric) % 2 ^ machine_bits::numeric = machine),
           bool_and(abs(div(id, 2 ^ (machine_bits + sequence_bits)::numeric) + epoch
                        - extract(epoch FROM now()) * 1000) < 600000),
           max(id) < 2 ^ 53
    INTO ids, machine_ok, time_ok, below_2_53
    FROM (SELECT machine, snowflake_nextval(machine) AS id
          FROM generate_series(0, (1 << machine_bits) - 1) machine, generate_series(1, 20)) s;

    ASSERT outcome(format('snowflake_nextval(%s)', 1 << machine_bits)) LIKE '22003%';
    pinned := snowflake_current_layout();
END
$$;

SELECT * FROM generate_under(1672531200000, 10, 12);
SELECT * FROM generate_under(1672502400000, 10, 12);
SELECT * FROM generate_under(1672502400000, 8, 14);
SELECT * FROM generate_under(1672531200000, 4, 8);
SELECT * FROM generate_under(0, 10, 12);
SELECT * FROM generate_under(0, 8, 14);
SELECT * FROM generate_under(0, 4, 8);
SELECT * FROM generate_under(1672531200000, 0, 1);
SELECT * FROM generate_under(1672531200000, 2, 22);

DROP FUNCTION generate_under;
