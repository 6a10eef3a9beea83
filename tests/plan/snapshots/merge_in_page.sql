-- query options of when
WITH
dmgen_2 AS (SELECT unnest([NULL]) AS c1 ),
dmgen_11 AS NOT MATERIALIZED (SELECT s0 AS c3, CAST(s1 AS VARCHAR) AS c4, CAST(s2 AS DATE) AS c5, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c6, s4 AS c7, s5 AS c8, CAST(s6 AS VARCHAR) AS c9, file_row_number AS c10 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_14 AS (SELECT min(c5) AS c12, max(c5) AS c13 FROM dmgen_11),
dmgen_18 AS (SELECT c1 AS c15, unnest(items) AS c16, unnest(range(length(items))) AS c17 FROM (SELECT *, CASE WHEN CAST(CASE WHEN (epoch(CAST(CAST((SELECT c13 FROM dmgen_14) + INTERVAL '0 months 1 days 0 microseconds' AS DATE) AS TIMESTAMP)) - epoch(CAST((SELECT c12 FROM dmgen_14) AS TIMESTAMP))) / epoch(INTERVAL '0 months 1 days 0 microseconds') > 10000000 THEN 'dmgen: This series has more than the limit of 10,000,000 steps.' END AS BOOLEAN) THEN NULL ELSE CAST(range(CAST((SELECT c12 FROM dmgen_14) AS TIMESTAMP), CAST(CAST((SELECT c13 FROM dmgen_14) + INTERVAL '0 months 1 days 0 microseconds' AS DATE) AS TIMESTAMP), INTERVAL '0 months 1 days 0 microseconds') AS DATE[]) END AS items FROM dmgen_2)),
dmgen_22 AS (SELECT c16 AS c19, CAST(c16 + INTERVAL '0 months 1 days 0 microseconds' AS DATE) AS c20, c17 AS c21 FROM dmgen_18),
dmgen_23 AS (SELECT * FROM dmgen_22 ORDER BY c21 ASC NULLS LAST LIMIT 200001 OFFSET 0)
SELECT c19, c20 FROM dmgen_23 ORDER BY c21 ASC NULLS LAST;

-- query sites/index.dm:4:1
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_13 AS (SELECT c2 AS c12, (CAST(sum(c6) AS DOUBLE) / nullif(count(c6), 0)) AS c11 FROM dmgen_9 GROUP BY 1),
dmgen_18 AS (SELECT c12 AS c17, c11 AS c16 FROM dmgen_13),
dmgen_19 AS (SELECT * FROM dmgen_18 ORDER BY c16 ASC NULLS LAST, c17 ASC NULLS LAST LIMIT 2001 OFFSET 0)
SELECT c17, c16 FROM dmgen_19 ORDER BY c16 ASC NULLS LAST, c17 ASC NULLS LAST;

-- query sites/index.dm:4:1 (stored table)
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_14 AS (SELECT unnest(from_json('[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32]', '["BIGINT"]')) AS c10, unnest(from_json('["2017-06-30","2017-07-01","2017-07-02","2017-07-03","2017-07-04","2017-07-05","2017-07-06","2017-07-07","2017-07-08","2017-07-09","2017-07-10","2017-07-11","2017-07-12","2017-07-13","2017-07-14","2017-07-15","2017-07-16","2017-07-17","2017-07-18","2017-07-19","2017-07-20","2017-07-21","2017-07-22","2017-07-23","2017-07-24","2017-07-25","2017-07-26","2017-07-27","2017-07-28","2017-07-29","2017-07-30","2017-07-31","2017-08-01"]', '["DATE"]')) AS c11, unnest(from_json('["2017-07-01","2017-07-02","2017-07-03","2017-07-04","2017-07-05","2017-07-06","2017-07-07","2017-07-08","2017-07-09","2017-07-10","2017-07-11","2017-07-12","2017-07-13","2017-07-14","2017-07-15","2017-07-16","2017-07-17","2017-07-18","2017-07-19","2017-07-20","2017-07-21","2017-07-22","2017-07-23","2017-07-24","2017-07-25","2017-07-26","2017-07-27","2017-07-28","2017-07-29","2017-07-30","2017-07-31","2017-08-01","2017-08-02"]', '["DATE"]')) AS c12, unnest(range(33)) AS c13 ),
dmgen_27 AS (SELECT l.c1 AS c15, l.c2 AS c16, l.c3 AS c17, l.c4 AS c18, l.c5 AS c19, l.c6 AS c20, l.c7 AS c21, r.c10 AS c22, r.c11 AS c23, r.c12 AS c24, l.c8 AS c25, r.c13 AS c26 FROM dmgen_9 AS l LEFT JOIN dmgen_14 AS r ON (l.c3 IS NOT DISTINCT FROM r.c11)),
dmgen_34 AS (SELECT c16 AS c32, coalesce(c22, (-1)) AS c33, coalesce(sum(c20), 0) AS c30, count(c20) AS c31 FROM dmgen_27 GROUP BY 1, 2)
SELECT c32, c30, c31, c33 FROM dmgen_34 ORDER BY c32 ASC NULLS LAST, c33 ASC NULLS LAST;

-- query the newest date
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_11 AS (SELECT max(c3) AS c10 FROM dmgen_9)
SELECT c10 FROM dmgen_11;

-- query the newest date #2
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_13 AS (SELECT max(date_part('day', c3)) AS c10, min(c3) AS c11, max(c3) AS c12 FROM dmgen_9),
dmgen_15 AS (SELECT coalesce(((c10 = (1)) AND (c11 < c12)), FALSE) AS c14 FROM dmgen_13)
SELECT c14 FROM dmgen_15;

-- sites/index.dm:4:1: a query in the page, for `when`
-- state []: [[null, 1.0], ["north", 3.33333333333], ["south", 5.0]]
-- the page's steps, from the last: Sort, Projection, Merge, Read
