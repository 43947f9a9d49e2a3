BENCHES += bench-spark
LIVE_PROGRAMS += spark-kafka

.PHONY: spark-kafka bench-spark
spark-kafka: $(TOOLS)/spark-kafka/.installed
$(TOOLS)/spark-kafka/.installed: tests/live/spark/pom.xml
	rm -rf $(@D)
	$(COPY_JARS) --file $< -DincludeScope=runtime -DoutputDirectory=$(@D)
	touch $@

bench-spark: python | $(BENCH_ROWS)
	$(NEED) time
	PYTHONPATH=tests:bench/audit $(VENV)/bin/python bench/spark/run.py | tee $(BENCH_ROWS)/spark.tsv
