CREATE EXTENSION hstore;
CREATE TYPE mood AS ENUM ('sad', 'glad');

CREATE TABLE every (
    id bigint PRIMARY KEY,
    flag boolean, small smallint, defaulted integer DEFAULT 7, single real, double double precision,
    price numeric(12, 2), rate numeric(9, 4), whole numeric(20, 0), free numeric, cash money,
    words text, padded char(3), token uuid, doc json, docb jsonb, blob bytea, one_bit bit(1), bits bit(10),
    born date, clock_ms time(3), clock time, zoned_clock timetz, stamp_ms timestamp(3), stamp timestamp, zoned timestamptz,
    span interval, mood mood, address inet, pairs hstore, spot point, during int4range,
    numbers integer[], names text[], prices numeric(6, 2)[], tokens uuid[], stamps timestamptz[]
);

INSERT INTO every VALUES (
    1, true, -2, 4, 1.1, 0.1, -12.34, 0.0625, 18446744073709551615, 123456789012345678901234567890.1231, 12.34,
    E'hé "<\n', 'a', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":  1}', '{"a": [1, 9007199254740993]}', '\x00fffe10', B'1', B'1000000011',
    '2024-02-29', '12:34:56.789', '12:34:56.789012', '12:34:56.789012+02', '2024-02-29 12:34:56.789', '1969-02-28 12:34:56.789012', '2024-02-29 12:34:56.789012+02',
    '3 days 04:05:06.789012', 'glad', '10.0.0.1/8', 'a=>1, b=>NULL', '(1.5,2)', '[1,5)',
    '{1,NULL,3}', '{a,"b c"}', '{1.50,-0.01}', '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}', '{2024-02-29 12:34:56.789012+02}'
), (
    2, false, 32767, 0, 3.4e38, 2e23, 0, -99999.9999, 0, 1e-20, -0.01,
    '', '', '00000000-0000-0000-0000-000000000000', '[]', '{}', '', B'0', B'0000000000',
    '1700-01-01', '00:00', '23:59:59.999999', '05:30+05:30', '1970-01-01', '2200-12-31 23:59:59.999999', '0001-01-01 00:00+00',
    '-1.5 seconds', 'sad', '::1', '', '(0,-1e-9)', 'empty',
    '{}', '{}', '{}', '{}', '{}'
);
INSERT INTO every (id, defaulted) VALUES (3, NULL);

-- Values that no time.Time or float holds.
CREATE TABLE endless (id integer PRIMARY KEY, born date, stamp timestamp, zoned timestamptz, double double precision);
INSERT INTO endless VALUES (1, 'infinity', 'infinity', 'infinity', 'Infinity'), (2, '-infinity', '-infinity', '-infinity', 'NaN');

CREATE TABLE toasted (
    id integer PRIMARY KEY, version integer,
    words text, blob bytea, docb jsonb, pairs hstore, numbers integer[], names text[], tokens uuid[]
);
ALTER TABLE toasted ALTER words SET STORAGE EXTERNAL, ALTER blob SET STORAGE EXTERNAL, ALTER docb SET STORAGE EXTERNAL,
    ALTER pairs SET STORAGE EXTERNAL, ALTER numbers SET STORAGE EXTERNAL, ALTER names SET STORAGE EXTERNAL, ALTER tokens SET STORAGE EXTERNAL;
INSERT INTO toasted SELECT 1, 1, long, long::bytea, to_jsonb(long), hstore('a', long), array_fill(1, '{2000}'), ARRAY[long], array_fill(gen_random_uuid(), '{300}')
FROM repeat('x', 5000) AS long;

CREATE TABLE emptied (shop text, number integer, PRIMARY KEY (shop, number));
INSERT INTO emptied VALUES ('a', 1);

CREATE PUBLICATION dbz_publication FOR ALL TABLES;
