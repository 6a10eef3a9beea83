-- query sites/index.dm:4:1
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_10 AS NOT MATERIALIZED (SELECT c1 AS "id", c2 AS "shop", c3 AS "day", c4 AS "at", c5 AS "price", c6 AS "units", c7 AS "note" FROM dmgen_9),
dmgen_14 AS (SELECT unnest([(0), (1)]) AS c11, unnest([(1), (3)]) AS c12, unnest(range(2)) AS c13 ),
dmgen_19 AS (SELECT NULL AS c15, c11 AS c16, c12 AS c17, c13 AS c18 FROM dmgen_14),
dmgen_20 AS (SELECT * FROM dmgen_19 WHERE (c16 = (0))),
dmgen_23 AS (SELECT s0 AS c21, row_number() OVER () AS c22 FROM (select count(*) as n from dmgen_10  where units >= ((SELECT c17 FROM dmgen_20))
) AS stored(s0)),
dmgen_27 AS (SELECT c21 AS c24, (0) AS c25, c22 AS c26 FROM dmgen_23),
dmgen_28 AS NOT MATERIALIZED (SELECT c1 AS "id", c2 AS "shop", c3 AS "day", c4 AS "at", c5 AS "price", c6 AS "units", c7 AS "note" FROM dmgen_9),
dmgen_29 AS (SELECT * FROM dmgen_19 WHERE (c16 = (1))),
dmgen_32 AS (SELECT s0 AS c30, row_number() OVER () AS c31 FROM (select count(*) as n from dmgen_28  where units >= ((SELECT c17 FROM dmgen_29))
) AS stored(s0)),
dmgen_36 AS (SELECT c30 AS c33, (1) AS c34, c31 AS c35 FROM dmgen_32),
dmgen_41 AS (SELECT u2 AS c37, u3 AS c38, u0 AS c39, u1 AS c40 FROM (SELECT 0 AS u0, c26 AS u1, c24 AS u2, c25 AS u3 FROM dmgen_27 UNION ALL SELECT 1 AS u0, c35 AS u1, c33 AS u2, c34 AS u3 FROM dmgen_36))
SELECT c37, c38 FROM dmgen_41 ORDER BY c39 ASC NULLS LAST, c40 ASC NULLS LAST;

-- sites/index.dm:4:1: exact answers for each state
-- state [0]: [[5]]
-- state [1]: [[3]]
