-- query options of shop
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_10 AS NOT MATERIALIZED (SELECT * FROM dmgen_9 WHERE (NOT coalesce((c2 IS NULL AND NULL IS NULL), FALSE))),
dmgen_14 AS (SELECT c2 AS c13, count(*) AS c12 FROM dmgen_10 GROUP BY 1),
dmgen_19 AS (SELECT c13 AS c18, c12 AS c17 FROM dmgen_14),
dmgen_20 AS (SELECT * FROM dmgen_19 ORDER BY c17 DESC NULLS LAST, c18 ASC NULLS LAST LIMIT 200001 OFFSET 0)
SELECT c18 FROM dmgen_20 ORDER BY c17 DESC NULLS LAST, c18 ASC NULLS LAST;

-- query sites/index.dm:4:3
WITH
dmgen_3 AS (SELECT unnest([(0), (1)]) AS c1, unnest(range(2)) AS c2 ),
dmgen_7 AS (SELECT NULL AS c4, c1 AS c5, c2 AS c6 FROM dmgen_3),
dmgen_16 AS NOT MATERIALIZED (SELECT s0 AS c8, CAST(s1 AS VARCHAR) AS c9, CAST(s2 AS DATE) AS c10, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c11, s4 AS c12, s5 AS c13, CAST(s6 AS VARCHAR) AS c14, file_row_number AS c15 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_20 AS (SELECT c9 AS c19, coalesce(sum(c13), 0) AS c18 FROM dmgen_16 GROUP BY 1),
dmgen_24 AS (SELECT unnest([(0), (1)]) AS c21, unnest(['north', 'south']) AS c22, unnest(range(2)) AS c23 ),
dmgen_31 AS (SELECT l.c19 AS c29, l.c18 AS c26, r.c21 AS c27, r.c22 AS c28, r.c23 AS c30 FROM dmgen_20 AS l INNER JOIN dmgen_24 AS r ON TRUE),
dmgen_32 AS (SELECT * FROM dmgen_31 WHERE (c29 IS NOT DISTINCT FROM c28)),
dmgen_36 AS (SELECT c27 AS c35, coalesce(sum(c26), 0) AS c34 FROM dmgen_32 GROUP BY 1),
dmgen_44 AS (SELECT l.c4 AS c37, l.c5 AS c39, r.c35 AS c43, r.c34 AS c41, l.c6 AS c42 FROM dmgen_7 AS l LEFT JOIN dmgen_36 AS r ON (l.c5 = r.c35)),
dmgen_49 AS (SELECT coalesce(c41, (0)) AS c45, c39 AS c46, c42 AS c47, c43 AS c48 FROM dmgen_44),
dmgen_55 AS (SELECT NULL AS c50, c45 AS c51, c46 AS c52, c47 AS c53, c48 AS c54 FROM dmgen_49),
dmgen_56 AS (SELECT * FROM dmgen_55 LIMIT 2000001 OFFSET 0)
SELECT c51, c52 FROM dmgen_56 ORDER BY c53 ASC NULLS LAST, c54 ASC NULLS LAST;

-- sites/index.dm:3:6: exact answers for each state
-- state [0]: [["north"]]
-- state [1]: [["south"]]

-- sites/index.dm:4:3: exact answers for each state
-- state [0]: [[10]]
-- state [1]: [[5]]
