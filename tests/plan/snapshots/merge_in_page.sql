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
dmgen_16 AS (SELECT c2 AS c14, c3 AS c15, coalesce(sum(c6), 0) AS c12, count(c6) AS c13 FROM dmgen_9 GROUP BY 1, 2),
dmgen_21 AS (SELECT unnest(from_json('[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32]', '["BIGINT"]')) AS c17, unnest(from_json('["2017-06-30","2017-07-01","2017-07-02","2017-07-03","2017-07-04","2017-07-05","2017-07-06","2017-07-07","2017-07-08","2017-07-09","2017-07-10","2017-07-11","2017-07-12","2017-07-13","2017-07-14","2017-07-15","2017-07-16","2017-07-17","2017-07-18","2017-07-19","2017-07-20","2017-07-21","2017-07-22","2017-07-23","2017-07-24","2017-07-25","2017-07-26","2017-07-27","2017-07-28","2017-07-29","2017-07-30","2017-07-31","2017-08-01"]', '["DATE"]')) AS c18, unnest(from_json('["2017-07-01","2017-07-02","2017-07-03","2017-07-04","2017-07-05","2017-07-06","2017-07-07","2017-07-08","2017-07-09","2017-07-10","2017-07-11","2017-07-12","2017-07-13","2017-07-14","2017-07-15","2017-07-16","2017-07-17","2017-07-18","2017-07-19","2017-07-20","2017-07-21","2017-07-22","2017-07-23","2017-07-24","2017-07-25","2017-07-26","2017-07-27","2017-07-28","2017-07-29","2017-07-30","2017-07-31","2017-08-01","2017-08-02"]', '["DATE"]')) AS c19, unnest(range(33)) AS c20 ),
dmgen_32 AS (SELECT l.c14 AS c29, l.c15 AS c30, l.c12 AS c24, l.c13 AS c25, r.c17 AS c26, r.c18 AS c27, r.c19 AS c28, r.c20 AS c31 FROM dmgen_16 AS l LEFT JOIN dmgen_21 AS r ON (l.c15 IS NOT DISTINCT FROM r.c18)),
dmgen_36 AS (SELECT unnest(from_json('[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]', '["BIGINT"]')) AS c33, unnest(from_json('[-1,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32]', '["BIGINT"]')) AS c34, unnest(range(34)) AS c35 ),
dmgen_50 AS (SELECT l.c29 AS c46, l.c30 AS c47, l.c24 AS c39, l.c25 AS c40, l.c26 AS c41, l.c27 AS c42, l.c28 AS c43, r.c33 AS c44, r.c34 AS c45, l.c31 AS c48, r.c35 AS c49 FROM dmgen_32 AS l INNER JOIN dmgen_36 AS r ON (coalesce(l.c26, (-1)) = r.c34)),
dmgen_57 AS (SELECT c44 AS c55, c46 AS c56, coalesce(sum(c39), 0) AS c53, coalesce(sum(c40), 0) AS c54 FROM dmgen_50 GROUP BY 1, 2),
dmgen_63 AS (SELECT c56 AS c62, (CAST(CAST(c53 AS DOUBLE) AS DOUBLE) / nullif(CAST(CAST(c54 AS DOUBLE) AS DOUBLE), 0)) AS c59, c55 AS c61 FROM dmgen_57),
dmgen_70 AS (SELECT c62 AS c69, c59 AS c67, c61 AS c68 FROM dmgen_63)
SELECT c69, c67, c68 FROM dmgen_70 ORDER BY c67 ASC NULLS LAST, c68 ASC NULLS LAST, c69 ASC NULLS LAST;

-- query sites/index.dm:4:1 (partial rows)
WITH
dmgen_9 AS NOT MATERIALIZED (SELECT s0 AS c1, CAST(s1 AS VARCHAR) AS c2, CAST(s2 AS DATE) AS c3, CAST(CAST(s3 AS TIMESTAMP) AS TIMESTAMP) AS c4, s4 AS c5, s5 AS c6, CAST(s6 AS VARCHAR) AS c7, file_row_number AS c8 FROM read_parquet([FILE], hive_partitioning = false, can_have_nan = true) AS stored(s0, s1, s2, s3, s4, s5, s6)),
dmgen_14 AS (SELECT unnest(from_json('[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32]', '["BIGINT"]')) AS c10, unnest(from_json('["2017-06-30","2017-07-01","2017-07-02","2017-07-03","2017-07-04","2017-07-05","2017-07-06","2017-07-07","2017-07-08","2017-07-09","2017-07-10","2017-07-11","2017-07-12","2017-07-13","2017-07-14","2017-07-15","2017-07-16","2017-07-17","2017-07-18","2017-07-19","2017-07-20","2017-07-21","2017-07-22","2017-07-23","2017-07-24","2017-07-25","2017-07-26","2017-07-27","2017-07-28","2017-07-29","2017-07-30","2017-07-31","2017-08-01"]', '["DATE"]')) AS c11, unnest(from_json('["2017-07-01","2017-07-02","2017-07-03","2017-07-04","2017-07-05","2017-07-06","2017-07-07","2017-07-08","2017-07-09","2017-07-10","2017-07-11","2017-07-12","2017-07-13","2017-07-14","2017-07-15","2017-07-16","2017-07-17","2017-07-18","2017-07-19","2017-07-20","2017-07-21","2017-07-22","2017-07-23","2017-07-24","2017-07-25","2017-07-26","2017-07-27","2017-07-28","2017-07-29","2017-07-30","2017-07-31","2017-08-01","2017-08-02"]', '["DATE"]')) AS c12, unnest(range(33)) AS c13 ),
dmgen_28 AS (SELECT l.c1 AS c15, l.c2 AS c16, l.c3 AS c22, l.c4 AS c18, l.c5 AS c19, l.c6 AS c20, l.c7 AS c21, r.c10 AS c23, r.c11 AS c24, r.c12 AS c25, l.c8 AS c26, r.c13 AS c27 FROM dmgen_9 AS l LEFT JOIN dmgen_14 AS r ON (l.c3 IS NOT DISTINCT FROM r.c11)),
dmgen_35 AS (SELECT c16 AS c33, coalesce(c23, (-1)) AS c34, coalesce(sum(c20), 0) AS c31, count(c20) AS c32 FROM dmgen_28 GROUP BY 1, 2),
dmgen_43 AS (SELECT c33 AS c41, c34 AS c42, c31 AS c38, c32 AS c39, rank() OVER ( ORDER BY c33 ASC NULLS LAST) AS c40 FROM dmgen_35),
dmgen_52 AS (SELECT u3 AS c44, u4 AS c45, u5 AS c46, u6 AS c47, u7 AS c48, u0 AS c49, u1 AS c50, u2 AS c51 FROM (SELECT 0 AS u0, c41 AS u1, c42 AS u2, c42 AS u3, c38 AS u4, c39 AS u5, c40 AS u6, c41 AS u7 FROM dmgen_43))
SELECT c44, c45, c46, c47, c48 FROM dmgen_52 ORDER BY c49 ASC NULLS LAST, c50 ASC NULLS LAST, c51 ASC NULLS LAST;

-- sites/index.dm:4:1: partial aggregates, merged in the page for `when`
-- state []: [[null, 1.0], ["north", 3.33333333333], ["south", 5.0]]
-- partial rows: [[-1, 3, 1, 1, "north"], [0, 2, 1, 1, "north"], [4, 5, 1, 1, "north"], [1, 0, 0, 4, "south"], [32, 5, 1, 4, "south"], [31, 1, 1, 6, null]]
-- transform: {"type": "filter", "expr": "(!chosen0 || !isValid(datum.option0) || indexof(chosen0, datum.option0) >= 0)"}
-- transform: {"type": "filter", "expr": "datum.place"}
-- transform: {"type": "aggregate", "groupby": ["place"], "ops": ["sum", "sum", "argmax"], "fields": ["Mean_units_f0", "Mean_units_f2", "place"], "as": ["f1", "f3", "row"]}
-- transform: {"type": "collect", "sort": {"field": ["place"]}}
-- transform: {"type": "formula", "as": "f4", "expr": "(isValid((((datum.f3 || 0) / 1) ? ((datum.f1 || 0) / 1) / ((datum.f3 || 0) / 1) : null)) ? ((((datum.f3 || 0) / 1) ? ((datum.f1 || 0) / 1) / ((datum.f3 || 0) / 1) : null) < 0 ? -1 : 1) * toNumber(format(abs((((datum.f3 || 0) / 1) ? ((datum.f1 || 0) / 1) / ((datum.f3 || 0) / 1) : null)), '.11e')) : null)"}
-- transform: {"type": "formula", "as": "f5", "expr": "!isValid(datum.f4)"}
-- transform: {"type": "window", "sort": {"field": ["f5", "f4", "place"], "order": ["ascending", "ascending", "ascending"]}, "ops": ["row_number"], "as": ["f6"]}
-- transform: {"type": "formula", "as": "place", "expr": "datum.f6"}
-- transform: {"type": "collect", "sort": {"field": ["place"]}}
-- transform: {"type": "formula", "as": "out0", "expr": "datum.row.f7"}
-- transform: {"type": "formula", "as": "out1", "expr": "(isValid((((datum.f3 || 0) / 1) ? ((datum.f1 || 0) / 1) / ((datum.f3 || 0) / 1) : null)) ? ((((datum.f3 || 0) / 1) ? ((datum.f1 || 0) / 1) / ((datum.f3 || 0) / 1) : null) < 0 ? -1 : 1) * toNumber(format(abs((((datum.f3 || 0) / 1) ? ((datum.f1 || 0) / 1) / ((datum.f3 || 0) / 1) : null)), '.11e')) : null)"}
