-- query sites/index.dm:3:1
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_10 AS NOT MATERIALIZED (SELECT * FROM dmgen_9 WHERE (c6 > (1))),
dmgen_15 AS (SELECT c2 AS c14, count(*) AS c12, coalesce(sum(c5), 0) AS c13 FROM dmgen_10 GROUP BY 1),
dmgen_21 AS (SELECT c14 AS c20, c12 AS c17, c13 AS c19 FROM dmgen_15),
dmgen_22 AS (SELECT * FROM dmgen_21 ORDER BY c19 DESC NULLS LAST, c20 ASC NULLS LAST LIMIT 2 OFFSET 0)
SELECT c20, c17, CAST(c19 AS DECIMAL(38, 2)) FROM dmgen_22 ORDER BY c19 DESC NULLS LAST, c20 ASC NULLS LAST;
