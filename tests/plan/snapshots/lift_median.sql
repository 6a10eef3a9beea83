-- query options of shop
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_12 AS (SELECT c2 AS c11 FROM dmgen_9 GROUP BY 1),
dmgen_13 AS (SELECT * FROM dmgen_12 ORDER BY c11 ASC NULLS LAST LIMIT 200001 OFFSET 0)
SELECT c11 FROM dmgen_13 ORDER BY c11 ASC NULLS LAST;

-- query sites/index.dm:4:1
WITH
dmgen_3 AS (SELECT unnest([(-1), (0), (1), (2)]) AS c1, unnest(range(4)) AS c2 ),
dmgen_7 AS (SELECT NULL AS c4, c1 AS c5, c2 AS c6 FROM dmgen_3),
dmgen_16 AS NOT MATERIALIZED (SELECT s0 AS c8, CAST(s1 AS VARCHAR) AS c9, CAST(s2 AS DATE) AS c10, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c11, s4 AS c12, s5 AS c13, CAST(s6 AS VARCHAR) AS c14, file_row_number AS c15 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_27 AS (SELECT c8 AS c17, c9 AS c18, c10 AS c19, c11 AS c20, c12 AS c21, c13 AS c22, c14 AS c23, unnest(items) AS c24, c15 AS c25, unnest(range(length(items))) AS c26 FROM (SELECT *, CASE WHEN (c9 IS NOT DISTINCT FROM 'north') THEN [(-1), (0)] WHEN (c9 IS NOT DISTINCT FROM 'south') THEN [(-1), (1)] WHEN (c9 IS NOT DISTINCT FROM CAST(NULL AS VARCHAR)) THEN [(-1), (2)] ELSE [(-1)] END AS items FROM dmgen_16)),
dmgen_31 AS (SELECT c24 AS c30, quantile_cont(CAST(c22 AS DOUBLE), 0.5) AS c29 FROM dmgen_27 GROUP BY 1),
dmgen_39 AS (SELECT l.c4 AS c32, l.c5 AS c34, r.c30 AS c38, r.c29 AS c36, l.c6 AS c37 FROM dmgen_7 AS l LEFT JOIN dmgen_31 AS r ON (l.c5 = r.c30)),
dmgen_45 AS (SELECT NULL AS c40, c36 AS c41, c34 AS c42, c37 AS c43, c38 AS c44 FROM dmgen_39),
dmgen_46 AS (SELECT * FROM dmgen_45 LIMIT 2000001 OFFSET 0)
SELECT c41, c42 FROM dmgen_46 ORDER BY c43 ASC NULLS LAST, c44 ASC NULLS LAST;

-- sites/index.dm:4:1: exact answers for each state
-- state [-1]: [[3.0]]
-- state [0]: [[3.0]]
-- state [1]: [[5.0]]
-- state [2]: [[1.0]]
