-- query sites/index.dm:3:1
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_14 AS NOT MATERIALIZED (SELECT CAST(s0 AS VARCHAR) AS c10, CAST(s1 AS VARCHAR) AS c11, CAST(s2 AS VARCHAR) AS c12, file_row_number AS c13 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2)),
dmgen_27 AS (SELECT l.c1 AS c15, l.c2 AS c16, l.c3 AS c17, l.c4 AS c18, l.c5 AS c19, l.c6 AS c20, l.c7 AS c21, r.c10 AS c22, r.c11 AS c23, r.c12 AS c24, l.c8 AS c25, r.c13 AS c26 FROM dmgen_9 AS l INNER JOIN dmgen_14 AS r ON (l.c2 = r.c10)),
dmgen_40 AS (SELECT c15 AS c28, c16 AS c29, c17 AS c30, c18 AS c31, c19 AS c32, c20 AS c33, c21 AS c34, c23 AS c35, c24 AS c36, coalesce(sum(c20) OVER (PARTITION BY c23 ORDER BY c17 ASC NULLS LAST, c25 ASC NULLS LAST, c26 ASC NULLS LAST ROWS UNBOUNDED PRECEDING), 0) AS c37, c25 AS c38, c26 AS c39 FROM dmgen_27),
dmgen_41 AS (SELECT * FROM dmgen_40 LIMIT 2000001 OFFSET 0)
SELECT c28, c37 FROM dmgen_41 ORDER BY c38 ASC NULLS LAST, c39 ASC NULLS LAST;
