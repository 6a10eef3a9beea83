-- query options of shop
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_12 AS (SELECT c2 AS c11 FROM dmgen_9 GROUP BY 1),
dmgen_13 AS (SELECT * FROM dmgen_12 ORDER BY c11 ASC NULLS LAST LIMIT 200001 OFFSET 0)
SELECT c11 FROM dmgen_13 ORDER BY c11 ASC NULLS LAST;

-- query sites/index.dm:4:1
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_10 AS NOT MATERIALIZED (SELECT * FROM dmgen_9 WHERE TRUE),
dmgen_14 AS (SELECT c2 AS c13, count(*) AS c12 FROM dmgen_10 GROUP BY 1)
SELECT c13, c12 FROM dmgen_14 ORDER BY c13 ASC NULLS LAST;
