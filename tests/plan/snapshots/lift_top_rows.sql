-- query options of shop
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_12 AS (SELECT c2 AS c11 FROM dmgen_9 GROUP BY 1),
dmgen_13 AS (SELECT * FROM dmgen_12 ORDER BY c11 ASC NULLS LAST LIMIT 200001 OFFSET 0)
SELECT c11 FROM dmgen_13 ORDER BY c11 ASC NULLS LAST;

-- query sites/index.dm:4:1
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_20 AS (SELECT c1 AS c18, c2 AS c17, c3 AS c12, c4 AS c13, c5 AS c14, c6 AS c15, c7 AS c16, c8 AS c19 FROM dmgen_9),
dmgen_21 AS (SELECT * FROM (SELECT l.* FROM dmgen_20 AS l JOIN (SELECT c17, max(c18, 1)[1] AS edge FROM dmgen_20 GROUP BY ALL) AS r ON l.c17 IS NOT DISTINCT FROM r.c17 WHERE edge IS NULL OR l.c18 >= edge) QUALIFY row_number() OVER (PARTITION BY c17 ORDER BY c18 DESC NULLS LAST, c19 ASC NULLS LAST) <= 1),
dmgen_34 AS (SELECT c18 AS c31, c17 AS c29, c12 AS c24, c13 AS c25, c14 AS c26, c15 AS c27, c16 AS c28, unnest(items) AS c30, c19 AS c32, unnest(range(length(items))) AS c33 FROM (SELECT *, CASE WHEN (c17 IS NOT DISTINCT FROM 'north') THEN [(-1), (0)] WHEN (c17 IS NOT DISTINCT FROM 'south') THEN [(-1), (1)] WHEN (c17 IS NOT DISTINCT FROM CAST(NULL AS VARCHAR)) THEN [(-1), (2)] ELSE [(-1)] END AS items FROM dmgen_21)),
dmgen_35 AS (SELECT * FROM (SELECT l.* FROM dmgen_34 AS l JOIN (SELECT c30, max(c31, 1)[1] AS edge FROM dmgen_34 GROUP BY ALL) AS r ON l.c30 IS NOT DISTINCT FROM r.c30 WHERE edge IS NULL OR l.c31 >= edge) QUALIFY row_number() OVER (PARTITION BY c30 ORDER BY c31 DESC NULLS LAST, c32 ASC NULLS LAST, c33 ASC NULLS LAST) <= 1)
SELECT c31, c30 FROM dmgen_35 ORDER BY c31 DESC NULLS LAST, c32 ASC NULLS LAST, c33 ASC NULLS LAST;

-- sites/index.dm:4:1: exact answers for each state
-- state [-1]: [[6]]
-- state [0]: [[6]]
-- state [1]: [[5]]
-- state [2]: [[4]]
