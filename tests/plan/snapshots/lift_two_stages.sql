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
dmgen_20 AS (SELECT c9 AS c19, coalesce(sum(c12), 0) AS c18 FROM dmgen_16 GROUP BY 1),
dmgen_26 AS (SELECT c19 AS c24, c18 AS c22, unnest(items) AS c23, unnest(range(length(items))) AS c25 FROM (SELECT *, CASE WHEN (c19 IS NOT DISTINCT FROM 'north') THEN [(-1), (0)] WHEN (c19 IS NOT DISTINCT FROM 'south') THEN [(-1), (1)] WHEN (c19 IS NOT DISTINCT FROM CAST(NULL AS VARCHAR)) THEN [(-1), (2)] ELSE [(-1)] END AS items FROM dmgen_20)),
dmgen_30 AS (SELECT c23 AS c29, coalesce(sum(c22), 0) AS c28 FROM dmgen_26 GROUP BY 1),
dmgen_38 AS (SELECT l.c4 AS c31, l.c5 AS c33, r.c29 AS c37, r.c28 AS c35, l.c6 AS c36 FROM dmgen_7 AS l LEFT JOIN dmgen_30 AS r ON (l.c5 = r.c29)),
dmgen_43 AS (SELECT coalesce(c35, CAST('0.00' AS DECIMAL(3, 2))) AS c39, c33 AS c40, c36 AS c41, c37 AS c42 FROM dmgen_38),
dmgen_49 AS (SELECT NULL AS c44, c39 AS c45, c40 AS c46, c41 AS c47, c42 AS c48 FROM dmgen_43),
dmgen_50 AS (SELECT * FROM dmgen_49 LIMIT 2000001 OFFSET 0)
SELECT CAST(c45 AS DECIMAL(38, 2)), c46 FROM dmgen_50 ORDER BY c47 ASC NULLS LAST, c48 ASC NULLS LAST;

-- sites/index.dm:4:1: exact answers for each state
-- state [-1]: [[8.90]]
-- state [0]: [[3.40]]
-- state [1]: [[5.50]]
-- state [2]: [[0.00]]
