-- IDs that others have published.  "source" says which values were published;
-- the rest were computed from those.
SET TimeZone = 'UTC';
CREATE TEMP TABLE vectors (name text, epoch bigint, machine_bits int, sequence_bits int,
    id bigint, created_at timestamptz, machine_id int, sequence int, text text, source text);
COPY vectors FROM stdin;
twitter	1288834974657	10	12	1541815603606036480	2022-06-28 16:07:40.105	378	0	1ASD13XH1F800	id and all fields: Wikipedia, Snowflake ID
discord	1420070400000	10	12	175928847299117063	2016-04-30 11:18:25.796	32	7	04W86BB0G4007	id and all fields (worker 1, process 0): Discord API reference
instagram	1314220021721	13	10	2384288897814875714	2020-08-26 13:43:27.313	2675	578	225NJ3TY2KKJ2	id and the time to the second: a public Q&A thread
mastodon	0	0	16	103270115826048975	2019-12-08 03:48:33.849	0	40911	02VQ3KY4VK7YF	id and a creation time 52 ms later: Mastodon API documentation
tsid	1577836800000	10	12	38390726480144748	2020-04-15 22:31:02.458	74	2412	0123456789ABC	text and time: README of f4b6a3/tsid-creator
pgedge	1672531200000	10	12	170505378935607296	2024-04-15 12:07:30.175	1	0	04QE1QMFW0400	id: hibernate.md of pgEdge/snowflake (2.0 and later)
\.

-- With the layout as an argument
SELECT name,
       layout::text = format('epoch=%s machine_bits=%s sequence_bits=%s',
                             epoch, machine_bits, sequence_bits) AS layout,
       (snowflake_timestamp(id, layout), snowflake_machine(id, layout), snowflake_sequence(id, layout))
           = (created_at, machine_id, sequence) AS fields,
       snowflake_decode(id, layout) = ROW(created_at, machine_id, sequence) AS decode,
       snowflake_compose(created_at, machine_id, sequence, layout) = id AS compose,
       snowflake_to_text(id) = text AS to_text,
       snowflake_from_text(text) = id AS from_text
FROM vectors, CAST(name AS snowflake_layout) layout;

-- With the layout pinned
DO $$
DECLARE
    v vectors;
BEGIN
    FOR v IN TABLE vectors LOOP
        PERFORM snowflake_reset(), snowflake_pin(v.name::snowflake_layout);
        RAISE NOTICE '%: %', v.name,
            (snowflake_timestamp(v.id), snowflake_machine(v.id), snowflake_sequence(v.id))
                = (v.created_at, v.machine_id, v.sequence)
            AND snowflake_decode(v.id) = ROW(v.created_at, v.machine_id, v.sequence)
            AND snowflake_compose(v.created_at, v.machine_id, v.sequence) = v.id
            AND snowflake_between(v.id, v.created_at, v.created_at + '1 ms')
            AND NOT snowflake_between(v.id, v.created_at - interval '1 ms', v.created_at);
    END LOOP;
END
$$;

-- Formats that can only be read.  The IDs come from the tests of the unfurl
-- project, the docs of Baidu's uid-generator, and those of pgEdge's 1.1.
SELECT d.*, snowflake_compose(created_at, machine_id, sequence, layout) = id AS compose
FROM (VALUES
    (314948827708654619, 'sonyflake'::snowflake_layout),
    (180363646902239241, 'epoch=1474300800000 unit_ms=1000 machine_bits=21 sequence_bits=13'),
    (136169504773242881, 'epoch=2023-01-01 machine_bits=10 sequence_bits=12 machine_last=true')
    ) v (id, layout), snowflake_decode(id, layout) d;
