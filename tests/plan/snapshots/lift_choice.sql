-- query sites/index.dm:4:1
WITH
dmgen_3 AS (SELECT unnest([(0), (1)]) AS c1, unnest(range(2)) AS c2 ),
dmgen_7 AS (SELECT NULL AS c4, c1 AS c5, c2 AS c6 FROM dmgen_3),
dmgen_16 AS NOT MATERIALIZED (SELECT s0 AS c8, CAST(s1 AS VARCHAR) AS c9, CAST(s2 AS DATE) AS c10, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c11, s4 AS c12, s5 AS c13, CAST(s6 AS VARCHAR) AS c14, file_row_number AS c15 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_20 AS (SELECT unnest([(0), (1)]) AS c17, unnest([(1), (3)]) AS c18, unnest(range(2)) AS c19 ),
dmgen_32 AS (SELECT l.c8 AS c21, l.c9 AS c22, l.c10 AS c23, l.c11 AS c24, l.c12 AS c25, l.c13 AS c26, l.c14 AS c27, r.c17 AS c28, r.c18 AS c29, l.c15 AS c30, r.c19 AS c31 FROM dmgen_16 AS l INNER JOIN dmgen_20 AS r ON TRUE),
dmgen_33 AS (SELECT * FROM dmgen_32 WHERE (c26 >= c29)),
dmgen_37 AS (SELECT c28 AS c36, count(*) AS c35 FROM dmgen_33 GROUP BY 1),
dmgen_45 AS (SELECT l.c4 AS c38, l.c5 AS c40, r.c36 AS c44, r.c35 AS c42, l.c6 AS c43 FROM dmgen_7 AS l LEFT JOIN dmgen_37 AS r ON (l.c5 = r.c36)),
dmgen_50 AS (SELECT coalesce(c42, (0)) AS c46, c40 AS c47, c43 AS c48, c44 AS c49 FROM dmgen_45),
dmgen_56 AS (SELECT NULL AS c51, c46 AS c52, c47 AS c53, c48 AS c54, c49 AS c55 FROM dmgen_50),
dmgen_57 AS (SELECT * FROM dmgen_56 LIMIT 2000001 OFFSET 0)
SELECT c52, c53 FROM dmgen_57 ORDER BY c54 ASC NULLS LAST, c55 ASC NULLS LAST;

-- sites/index.dm:4:1: exact answers for each state
-- state [0]: [[5]]
-- state [1]: [[3]]
